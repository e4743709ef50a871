#include "framework/core/system.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>

namespace framework {

std::filesystem::path LibraryFolder() {
  static constexpr char kWithinLibrary = 0;
  Dl_info library{};
  dladdr(&kWithinLibrary, &library);
  return std::filesystem::weakly_canonical(library.dli_fname).parent_path();
}

std::vector<char*> CStrings(std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (std::string& string : strings) pointers.push_back(string.data());
  pointers.push_back(nullptr);
  return pointers;
}

void ReserveStandardDescriptors() {
  for (const int descriptor : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (::fcntl(descriptor, F_GETFD) < 0) ::open("/dev/null", O_RDONLY);  // It gets the lowest free descriptor.
  }
}

bool RunDetached(const std::function<void()>& work) {
  const pid_t child = ::fork();
  if (child == 0) {
    ::setsid();  // A launcher kills a whole process group.
    try {
      work();
    } catch (...) {
      ::_exit(EXIT_FAILURE);
    }
    ::_exit(EXIT_SUCCESS);
  }
  int status = -1;
  while (child > 0 && ::waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  return status == 0;
}

}  // namespace framework
