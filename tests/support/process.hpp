// Runs the real programs of build/tools.
#pragma once

#include <sys/types.h>

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace framework::test {

struct Outcome {
  int status = 0;  // The exit status, or minus the signal that killed it.
  std::string out;
  std::string err;
};

struct ProcessOptions {
  std::vector<std::string> environment;  // NAME=VALUE, over the test's own. glog's variables are not inherited.
  bool terminal = false;                 // Standard error is a terminal.
};

// It runs in the working directory, and is killed if it is still running at the end. Waiting throws after two minutes
// of silence.
class Process {
 public:
  // The command is split at spaces, and its first word names a tool.
  explicit Process(std::string_view command, const ProcessOptions& options = {});
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  // Reads standard error up to the next occurrence of the text. Throws if the program ends first.
  void WaitFor(std::string_view text);
  void Signal(int signal) const;
  void CloseStandardError();
  Outcome Finish();

 private:
  bool ReadMore();

  pid_t pid_ = 0;
  int out_ = -1;
  int err_ = -1;
  std::string err_text_;
  std::size_t waited_to_ = 0;
};

inline Outcome RunTool(std::string_view command, const ProcessOptions& options = {}) {
  return Process(command, options).Finish();
}

}  // namespace framework::test
