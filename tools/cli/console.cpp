#include "tools/cli/console.hpp"

#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <iomanip>
#include <mutex>
#include <string_view>
#include <utility>

#include "framework/error.hpp"

namespace framework::tools {
namespace {

constexpr std::string_view kEraseLine = "\r\x1b[K";

std::mutex console_mutex;
std::string status_line;
thread_local int quiet_scopes = 0;

void Write(const std::string& text) { static_cast<void>(std::fwrite(text.data(), 1, text.size(), stderr)); }

}  // namespace

ConsoleLog::ConsoleLog() {
  if (!FLAGS_log_dir.empty() && !std::filesystem::is_directory(FLAGS_log_dir)) {
    throw Error(Text("--log_dir is \"", FLAGS_log_dir, "\", which is not a folder; create it first"));
  }
  if (!google::IsGoogleLoggingInitialized()) google::InitGoogleLogging("caffe");
  FLAGS_logtostderr = false;
  FLAGS_alsologtostderr = false;
  FLAGS_stderrthreshold = google::NUM_SEVERITIES;
  FLAGS_log_year_in_prefix = false;
  // The INFO file has the lines of every severity.
  for (int severity = FLAGS_log_dir.empty() ? 0 : 1; severity < google::NUM_SEVERITIES; ++severity) {
    google::SetLogDestination(static_cast<google::LogSeverity>(severity), "");
  }
  google::AddLogSink(this);
}

ConsoleLog::~ConsoleLog() {
  google::RemoveLogSink(this);
  google::FlushLogFiles(google::GLOG_INFO);
}

// Log scrapers read the date as MMDD, and count four fields before the message.
void ConsoleLog::send(google::LogSeverity severity, const char* /*path*/, const char* file, int line,
                      const google::LogMessageTime& time, const char* message, std::size_t length) {
  if (quiet_scopes > 0 && severity == google::GLOG_INFO) return;
  const std::string text =
      Text(google::GetLogSeverityName(severity)[0], std::put_time(&time.tm(), "%m%d %H:%M:%S."), std::setfill('0'),
           std::setw(6), time.usec(), ' ', std::setfill(' '), std::setw(5), syscall(SYS_gettid), ' ', file, ':', line,
           "] ", std::string_view(message, length), '\n');
  const std::lock_guard lock(console_mutex);
  Write(status_line.empty() ? text : Text(kEraseLine, text, status_line));
}

QuietLog::QuietLog() { ++quiet_scopes; }

QuietLog::~QuietLog() { --quiet_scopes; }

int TerminalWidth() {
  const char* terminal = std::getenv("TERM");
  if (isatty(STDERR_FILENO) == 0 || (terminal != nullptr && std::string_view(terminal) == "dumb")) return 0;
  constexpr int kDefaultWidth = 80;
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : kDefaultWidth;
}

void SetStatusLine(std::string line) {
  const std::lock_guard lock(console_mutex);
  if (line == status_line) return;
  status_line = std::move(line);
  Write(Text(kEraseLine, status_line));
}

}  // namespace framework::tools
