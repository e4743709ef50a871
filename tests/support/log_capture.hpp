// Captures what the library logs.
#pragma once

#include <glog/logging.h>

#include <cstddef>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

namespace framework::test {

// Collects the log's messages, without their prefixes, for the lifetime of this object.
class LogCapture final : private google::LogSink {
 public:
  LogCapture() { google::AddLogSink(this); }
  LogCapture(const LogCapture&) = delete;
  LogCapture& operator=(const LogCapture&) = delete;
  ~LogCapture() override { google::RemoveLogSink(this); }

  // Returns the messages that contain `part`.
  std::vector<std::string> Lines(std::string_view part = "") const {
    const std::lock_guard lock(mutex_);
    std::vector<std::string> found = lines_;
    std::erase_if(found, [part](const std::string& line) { return line.find(part) == std::string::npos; });
    return found;
  }

 private:
  using google::LogSink::send;
  void send(google::LogSeverity /*severity*/, const char* /*path*/, const char* /*file*/, int /*line*/,
            const google::LogMessageTime& /*time*/, const char* message, std::size_t length) override {
    const std::lock_guard lock(mutex_);
    lines_.emplace_back(message, length);
  }

  mutable std::mutex mutex_;
  std::vector<std::string> lines_;
};

}  // namespace framework::test
