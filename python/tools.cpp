// caffe._tools: the command line, for the `caffe` command that pip installs.
#include <nanobind/nanobind.h>
#include <nanobind/stl/filesystem.h>

#include <filesystem>
#include <string>
#include <vector>

#include "tools/cli/main.hpp"
#include "tools/cli/python_command.hpp"

namespace nb = nanobind;

namespace {

int RunMain(const nb::list& arguments, const std::filesystem::path& python, const std::filesystem::path& packages) {
  framework::tools::UsePython({python, packages});
  std::vector<std::string> words;
  for (const nb::handle argument : arguments) words.emplace_back(nb::cast<nb::bytes>(argument).c_str());
  std::vector<char*> argv;
  argv.reserve(words.size());
  for (std::string& word : words) argv.push_back(word.data());
  const nb::gil_scoped_release released;
  return framework::tools::Main(static_cast<int>(argv.size()), argv.data());
}

}  // namespace

NB_MODULE(_tools, module) { module.def("main", RunMain); }
