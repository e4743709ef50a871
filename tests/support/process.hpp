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
  // NAME=VALUE entries that override the test's own environment. glog's variables are not inherited.
  std::vector<std::string> environment;
  bool terminal = false;  // If this is set, standard error is a terminal.
};

// A running tool. It starts in the working directory, and the destructor kills it if it is still running. Waiting for
// it throws after two minutes without output.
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
