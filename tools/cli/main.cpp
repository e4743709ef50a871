#include "tools/cli/main.hpp"

#include <gflags/gflags.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <exception>
#include <iostream>
#include <new>
#include <string>
#include <vector>

#include "framework/core/system.hpp"
#include "framework/error.hpp"
#include "tools/cli/arguments.hpp"
#include "tools/cli/console.hpp"
#include "tools/cli/flags.hpp"
#include "tools/cli/help.hpp"
#include "tools/commands/commands.hpp"

namespace framework::tools {
namespace {

std::vector<Command> Commands() {
  return {
      DemoCommand(),
      TrainCommand(),
      TestCommand(),
      TimeCommand(),
      FinetuneCommand(),
      ClassifyCommand(),
      DetectCommand(),
      SituateCommand(),
      CheckCommand(),
      DoctorCommand(),
      DeviceQueryCommand(),
      DarknetCommand(),
      ImportCommand(),
      ExportCommand(),
      DrawCommand(),
      PlotCommand(),
      ConvertCommand(),
      ConvertImagesetCommand(),
      ConvertAnnosetCommand(),
      ComputeImageMeanCommand(),
      ExtractFeaturesCommand(),
      ConvertMnistDataCommand(),
      ConvertMnistSiameseDataCommand(),
      ConvertCifarDataCommand(),
      UpgradeNetProtoTextCommand(),
      UpgradeNetProtoBinaryCommand(),
      UpgradeSolverProtoTextCommand(),
  };
}

Command FindCommand(std::string_view name) {
  std::vector<std::string> names;
  for (Command& command : Commands()) {
    if (command.name == name) return std::move(command);
    names.push_back(command.name);
  }
  const std::string guess = DidYouMean(name, names);
  throw Error(Text("there is no command \"", name, '"', guess.empty() ? "; caffe --help lists them" : guess));
}

std::vector<std::string> Respelled(std::vector<std::string> line, std::string_view only_command) {
  const std::string name(only_command.empty() && !line.empty() ? line.front() : only_command);
  for (const Command& command : Commands()) {
    if (command.name == name && command.respell != nullptr) return command.respell(std::move(line));
  }
  return line;
}

void Run(Arguments arguments, std::string_view only_command) {
  if (arguments.version) {
    std::cout << VersionText();
    return;
  }
  std::string name(only_command);
  if (name.empty()) {
    if (arguments.words.empty()) {
      if (!arguments.help) throw Error("name a command\n\n" + Overview(Commands()));
      std::cout << Overview(Commands()) << '\n';
      return;
    }
    name = arguments.words.front();
    arguments.words.erase(arguments.words.begin());
  }

  const Command command = FindCommand(name);
  const std::string program = only_command.empty() ? "caffe " + name : name;
  if (arguments.help) {
    std::cout << Help(command, program);
    return;
  }
  SetFlags(arguments, command, program);
  const ConsoleLog log;
  LoadPluginsFromFlag();
  command.run_on != nullptr ? command.run_on(arguments.words) : command.run();
}

// Prints the error directly, because glog's level could hide it.
int Report(const char* message) {
  std::cerr << Text("Error: ", message, '\n');  // It is one write, which the output of other ranks cannot split.
  return EXIT_FAILURE;
}

}  // namespace

int Main(int argc, char** argv, std::string_view command) {
  ReserveStandardDescriptors();
  static_cast<void>(std::signal(SIGXFSZ, SIG_IGN));  // A file beyond `ulimit -f` then fails with a message.
  try {
    const gflags::FlagSaver saved_flags;
    Run(SplitArguments(Respelled({argv + std::min(argc, 1), argv + argc}, command)), command);
    return std::cout.flush() ? EXIT_SUCCESS : Report("cannot write to standard output");
  } catch (const std::bad_alloc&) {
    return Report("out of memory on the host; use a smaller batch_size, or close other programs");
  } catch (const std::exception& error) {
    return Report(error.what());
  }
}

}  // namespace framework::tools
