#include "tests/support/process.hpp"

#include <fcntl.h>
#include <poll.h>
#include <pty.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <iterator>
#include <sstream>
#include <stdexcept>
#include <system_error>
#include <utility>

#include "framework/core/system.hpp"
#include "framework/error.hpp"
#include "tests/support/files.hpp"

namespace framework::test {
namespace {

constexpr int kSilenceLimitMs = 120'000;

int Checked(int result) {
  if (result < 0) throw std::system_error(errno, std::generic_category());
  return result;
}

// Appends this process's environment to the variables. They override it, because getenv takes the first match.
std::vector<std::string> Environment(std::vector<std::string> variables) {
  for (char* const* variable = environ; *variable != nullptr; ++variable) {
    const std::string_view text = *variable;
    if (!text.starts_with("GLOG_") && !text.starts_with("TERM=")) variables.emplace_back(text);
  }
  return variables;
}

}  // namespace

Process::Process(std::string_view command, const ProcessOptions& options)
    : out_(Checked(memfd_create("stdout", MFD_CLOEXEC))) {
  std::istringstream stream{std::string(command)};
  std::vector<std::string> words(std::istream_iterator<std::string>(stream), {});
  words.at(0) = ToolPath(words.at(0));
  std::vector<std::string> environment = Environment(options.environment);

  std::array<int, 2> ends{};
  Checked(options.terminal ? openpty(&ends[0], &ends[1], nullptr, nullptr, nullptr) : pipe2(ends.data(), O_CLOEXEC));
  err_ = ends[0];
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, out_, STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDERR_FILENO);
  const int error =
      posix_spawn(&pid_, words[0].c_str(), &actions, nullptr, CStrings(words).data(), CStrings(environment).data());
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);
  if (error != 0) throw std::system_error(error, std::generic_category(), words[0]);
}

Process::~Process() {
  if (pid_ > 0) {
    kill(pid_, SIGKILL);
    waitpid(pid_, nullptr, 0);
  }
  CloseStandardError();
  close(out_);
}

void Process::WaitFor(std::string_view text) {
  while (err_text_.find(text, waited_to_) == std::string::npos) {
    if (!ReadMore()) throw std::runtime_error(Text("the program ended without printing \"", text, "\":\n", err_text_));
  }
  waited_to_ = err_text_.find(text, waited_to_) + text.size();
}

void Process::Signal(int signal) const {
  if (pid_ <= 0) throw std::logic_error("the program has ended");
  Checked(kill(pid_, signal));
}

void Process::CloseStandardError() {
  if (err_ >= 0) close(std::exchange(err_, -1));
}

Outcome Process::Finish() {
  while (ReadMore()) {
  }
  int status = 0;
  Checked(waitpid(std::exchange(pid_, 0), &status, 0));
  return {.status = WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status),
          .out = ReadFile(Text("/proc/self/fd/", out_)),
          .err = err_text_};
}

bool Process::ReadMore() {
  if (err_ < 0) return false;
  pollfd request = {.fd = err_, .events = POLLIN};
  if (Checked(poll(&request, 1, kSilenceLimitMs)) == 0) throw std::runtime_error("the program hangs:\n" + err_text_);
  std::array<char, 4096> buffer{};
  const ssize_t size = read(err_, buffer.data(), buffer.size());
  if (size <= 0) return false;  // A terminal reports its end as an error.
  err_text_.append(buffer.data(), size);
  return true;
}

}  // namespace framework::test
