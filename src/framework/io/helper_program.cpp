#include "framework/io/helper_program.hpp"

#include <spawn.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <system_error>
#include <utility>

#include "framework/core/system.hpp"
#include "framework/error.hpp"

namespace framework {

// The stream is a pair of sockets rather than a pipe, since only a socket can be written without risking SIGPIPE.
HelperProgram::HelperProgram(std::vector<std::string> words, std::string_view remedy)
    : errors_(memfd_create("errors", MFD_CLOEXEC)) {
  int ends[2] = {-1, -1};
  int failure = errors_ < 0 || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0 ? errno : 0;
  stream_ = ends[0];
  if (failure == 0) {
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, errors_, STDERR_FILENO);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
    failure = posix_spawnp(&process_, words[0].c_str(), &actions, &attributes, CStrings(words).data(), environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
  }
  if (failure == 0) return;
  Close();
  throw Error(
      Text("the program ", words[0], " does not start: ", std::generic_category().message(failure), "; ", remedy));
}

HelperProgram::~HelperProgram() {
  if (process_ != 0) {
    kill(process_, SIGKILL);
    TEMP_FAILURE_RETRY(waitpid(process_, nullptr, 0));
  }
  Close();
}

void HelperProgram::Close() const {
  close(stream_);
  close(errors_);
}

bool HelperProgram::Read(std::size_t count, std::string& out) const {
  std::size_t size = out.size();
  out.resize(size + count);
  while (size < out.size()) {
    const ssize_t got = TEMP_FAILURE_RETRY(read(stream_, out.data() + size, out.size() - size));
    if (got <= 0) break;
    size += got;
  }
  const bool is_whole = size == out.size();
  out.resize(size);
  return is_whole;
}

bool HelperProgram::Write(std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t sent = TEMP_FAILURE_RETRY(send(stream_, bytes.data(), bytes.size(), MSG_NOSIGNAL));
    if (sent < 0) return false;
    bytes.remove_prefix(sent);
  }
  return true;
}

HelperProgram::Outcome HelperProgram::Finish() {
  constexpr std::size_t kLongestComplaint = 300;
  shutdown(stream_, SHUT_WR);
  int status = -1;
  const pid_t process = std::exchange(process_, 0);
  if (process != 0) TEMP_FAILURE_RETRY(waitpid(process, &status, 0));
  std::string text(kLongestComplaint, '\0');
  text.resize(std::max<ssize_t>(pread(errors_, text.data(), text.size(), 0), 0));
  return {status == 0, text.substr(0, text.find('\n'))};
}

}  // namespace framework
