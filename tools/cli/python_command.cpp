#include "tools/cli/python_command.hpp"

#include <gflags/gflags.h>
#include <unistd.h>

#include <cerrno>
#include <optional>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

#include "framework/core/system.hpp"
#include "framework/error.hpp"

namespace framework::tools {
namespace {

// Our package comes first on the path, and the working directory is not on it.
constexpr char kLauncher[] =
    "import sys; sys.path[:] = [sys.argv[1], *filter(None, sys.path)]\n"
    "try: from caffe._commands import main\n"
    "except ImportError as error: sys.exit(f'Error: {sys.executable} cannot import caffe: {error}')\n"
    "sys.exit(main(sys.argv[2:]))";

std::optional<Python>& Chosen() {
  static std::optional<Python> python;
  return python;
}

Python BuiltFor() { return {FRAMEWORK_PYTHON, LibraryFolder().parent_path() / "python"}; }

}  // namespace

void UsePython(Python python) { Chosen() = std::move(python); }

void RunInPython(const Command& command, const Operands& operands) {
  const Python python = Chosen().value_or(BuiltFor());
  if (python.executable.empty()) {
    throw Error(Text("caffe ", command.name, " is written in Python, and this build has no Python module; ",
                     "build it with CMAKE_FLAGS=-DDEMITASSE_PYTHON=ON"));
  }
  std::vector<std::string> words = {python.executable, "-c", kLauncher, python.packages, command.name};
  for (const auto& names : {command.required_flags, command.optional_flags, {"minloglevel"}}) {
    for (const std::string& name : names) {
      const gflags::CommandLineFlagInfo flag = gflags::GetCommandLineFlagInfoOrDie(name.c_str());
      if (!flag.is_default) words.push_back(Text("--", name, '=', flag.current_value));
    }
  }
  words.insert(words.end(), operands.begin(), operands.end());

  execv(python.executable.c_str(), CStrings(words).data());
  throw Error(Text("caffe ", command.name, " is written in Python, but ", python.executable, " does not start: ",
                   std::generic_category().message(errno), "; run `python -m caffe ", command.name, "` in its place"));
}

}  // namespace framework::tools
