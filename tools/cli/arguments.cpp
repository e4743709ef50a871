#include "tools/cli/arguments.hpp"

#include <gflags/gflags.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <iostream>
#include <utility>

#include "framework/error.hpp"

namespace framework::tools {
namespace {

// Every command accepts these flags of glog, since existing scripts pass them.
constexpr std::array kLogFlags = {"alsologtostderr", "colorlogtostderr", "log_dir", "logbufsecs", "logtostderr",
                                  "minloglevel",     "stderrthreshold",  "v",       "vmodule"};

// Caffe's four commands were one program, which took all of these and ignored those that did not apply.
constexpr std::array kCaffeCommands = {"train", "test", "time", "device_query"};
constexpr std::array kCaffeFlags = {"gpu",      "solver",  "model",      "phase",         "level",        "stage",
                                    "snapshot", "weights", "iterations", "sigint_effect", "sighup_effect"};

bool Contains(const auto& names, const std::string& name) { return std::ranges::find(names, name) != names.end(); }

// Returns a type such as "bool", "int32" or "string", or an empty string if there is no such flag.
std::string TypeOf(const std::string& flag) {
  gflags::CommandLineFlagInfo info;
  return gflags::GetCommandLineFlagInfo(flag.c_str(), &info) ? info.type : "";
}

bool IsFlag(const std::string& argument) { return argument.size() > 1 && argument.front() == '-'; }

Arguments::Flag ParseFlag(std::string argument) {
  argument.erase(0, argument.starts_with("--") ? 2 : 1);
  const std::size_t equals = argument.find('=');
  Arguments::Flag flag{.name = argument.substr(0, equals), .value = std::nullopt};
  std::ranges::replace(flag.name, '-', '_');
  if (equals != std::string::npos) {
    flag.value = argument.substr(equals + 1);
  } else if (TypeOf(flag.name) == "bool") {
    flag.value = "true";
  } else if (flag.name.starts_with("no") && TypeOf(flag.name.substr(2)) == "bool") {
    flag = {.name = flag.name.substr(2), .value = "false"};
  }
  return flag;
}

void SetFlag(const Arguments::Flag& flag) {
  if (!flag.value) throw Error(Text("--", flag.name, " needs a value"));
  // Each --plugin adds to the list, where another flag replaces its earlier value.
  const std::string earlier = gflags::GetCommandLineFlagInfoOrDie(flag.name.c_str()).current_value;
  const std::string value = flag.name == "plugin" && !earlier.empty() ? Text(earlier, ',', *flag.value) : *flag.value;
  if (!gflags::SetCommandLineOption(flag.name.c_str(), value.c_str()).empty()) return;
  const std::string type = TypeOf(flag.name);
  const char* remedy = type == "bool"     ? "use true or false"
                       : type == "double" ? "use a number"
                                          : "use a whole number below 2^31";
  throw Error(Text("--", flag.name, " is \"", *flag.value, "\"; ", remedy));
}

}  // namespace

Arguments SplitArguments(const std::vector<std::string>& line) {
  Arguments arguments;
  for (std::size_t i = 0; i < line.size(); ++i) {
    if (!IsFlag(line[i])) {
      arguments.words.push_back(line[i]);
      continue;
    }
    Arguments::Flag flag = ParseFlag(line[i]);
    if (flag.name == "help" || flag.name == "h") {
      arguments.help = true;
    } else if (flag.name == "version") {
      arguments.version = true;
    } else {
      // A value may start with one dash, as -1 does. With two, it is the next flag.
      if (!flag.value && i + 1 < line.size() && !line[i + 1].starts_with("--")) flag.value = line[++i];
      arguments.flags.push_back(std::move(flag));
    }
  }
  return arguments;
}

void SetFlags(const Arguments& arguments, const Command& command, const std::string& program) {
  std::vector<std::string> known = command.required_flags;
  known.insert(known.end(), command.optional_flags.begin(), command.optional_flags.end());
  known.insert(known.end(), kLogFlags.begin(), kLogFlags.end());
  const std::string usage = Text("; the usage is: ", program, ' ', command.usage);

  for (const Arguments::Flag& flag : arguments.flags) {
    if (Contains(known, flag.name)) {
      SetFlag(flag);
    } else if (Contains(kCaffeCommands, command.name) && Contains(kCaffeFlags, flag.name)) {
      throw Error(Text(program, " has no use for --", flag.name, ", which Caffe ignores here; leave it out"));
    } else {
      const std::string guess = DidYouMean(flag.name, known);
      throw Error(Text(program, " has no flag --", flag.name,
                       guess.empty() ? Text("; ", program, " --help lists its flags") : guess));
    }
  }
  if (arguments.words.size() > command.max_operands) {
    throw Error(Text("the argument \"", arguments.words[command.max_operands],
                     command.max_operands == 0 ? "\" follows no flag" : "\" is one too many", usage));
  }
  if (arguments.words.size() < command.min_operands) {
    throw Error(Text(program, " needs ", command.min_operands, " arguments, but has ", arguments.words.size(), usage));
  }
  for (const std::string& name : command.required_flags) {
    if (gflags::GetCommandLineFlagInfoOrDie(name.c_str()).current_value.empty()) {
      throw Error(Text("--", name, " is missing", usage));
    }
  }
}

}  // namespace framework::tools
