// Lets log lines and a progress bar share standard error.
#pragma once

#include <glog/logging.h>

#include <cstddef>
#include <string>

namespace framework::tools {

// While this object exists, glog's lines go to standard error with Caffe's prefix, above the status line, and to files
// only if
// --log_dir names a folder.
class ConsoleLog final : private google::LogSink {
 public:
  ConsoleLog();
  ConsoleLog(const ConsoleLog&) = delete;
  ConsoleLog& operator=(const ConsoleLog&) = delete;
  ~ConsoleLog() override;

 private:
  using google::LogSink::send;
  void send(google::LogSeverity severity, const char* path, const char* file, int line,
            const google::LogMessageTime& time, const char* message, std::size_t length) override;
};

// While this object exists, a ConsoleLog drops this thread's INFO lines.
class QuietLog {
 public:
  QuietLog();
  QuietLog(const QuietLog&) = delete;
  QuietLog& operator=(const QuietLog&) = delete;
  ~QuietLog();
};

// Returns the width of the terminal on standard error, or 0 if that is not a terminal that can redraw a line.
int TerminalWidth();

// Shows a status line below the log, in place of the previous one. An empty string removes the status line.
void SetStatusLine(std::string line);

}  // namespace framework::tools
