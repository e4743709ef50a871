// Runs another program beside this one, with a stream of bytes to it or from it.
#pragma once

#include <sys/types.h>

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace framework {

// The program has a process group of its own, so that Ctrl-C does not stop it before it has finished its output.
class HelperProgram {
 public:
  // Looks for the first word on the PATH. If it is not there, the error ends in `remedy`.
  HelperProgram(std::vector<std::string> words, std::string_view remedy);
  HelperProgram(const HelperProgram&) = delete;
  HelperProgram& operator=(const HelperProgram&) = delete;
  ~HelperProgram();  // Kills the program if it still runs.

  // Appends `count` bytes of its standard output, and returns false if that ends before.
  bool Read(std::size_t count, std::string& out) const;
  // Returns false if it no longer reads its standard input.
  bool Write(std::string_view bytes) const;

  struct Outcome {
    bool succeeded;
    std::string complaint;  // The first line of its standard error.
  };
  Outcome Finish();  // Ends its input, and waits for it.

 private:
  void Close() const;

  pid_t process_ = 0;
  int stream_ = -1;
  int errors_ = -1;
};

}  // namespace framework
