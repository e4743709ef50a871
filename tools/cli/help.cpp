#include "tools/cli/help.hpp"

#include <gflags/gflags.h>

#include <iomanip>
#include <sstream>

#include "framework/core/diagnosis.hpp"
#include "framework/device.hpp"
#include "framework/error.hpp"
#include "framework/kit/portable.hpp"

namespace framework::tools {
namespace {

constexpr int kFlagWidth = 17;
constexpr int kCommandWidth = 27;

std::string Row(const std::string& name, int name_width, const std::string& description) {
  return Text("  ", std::left, std::setw(name_width), name, ' ', description, '\n');
}

std::string FlagRow(const std::string& name) {
  const gflags::CommandLineFlagInfo flag = gflags::GetCommandLineFlagInfoOrDie(name.c_str());
  const bool show_default = flag.type == "string" && !flag.default_value.empty();
  return Row("--" + name, kFlagWidth,
             flag.description + (show_default ? Text(" (default: ", flag.default_value, ')') : ""));
}

}  // namespace

std::string Overview(const std::vector<Command>& commands) {
  std::string text = "Usage: caffe COMMAND [FLAGS]\n\nCommands:\n";
  for (const Command& command : commands) text += Row(command.name, kCommandWidth, command.summary);
  return text + "\ncaffe COMMAND --help lists a command's flags, and caffe --version prints the version.";
}

std::string Help(const Command& command, const std::string& program) {
  std::string text =
      Text("Usage: ", program, ' ', command.usage, "\n\n", command.summary, ".\n", command.details, '\n');
  if (!command.required_flags.empty() || !command.optional_flags.empty()) {
    text += "\nFlags, as -flag value, --flag value or --flag=value:\n";
  }
  for (const std::string& name : command.required_flags) text += FlagRow(name);
  for (const std::string& name : command.optional_flags) text += FlagRow(name);
  return text + "\nThe log goes to standard error. --minloglevel 2 silences it, and --log_dir FOLDER keeps a copy.\n";
}

std::string VersionText() {
  const gpu::BuildFacts build = gpu::GatherBuildFacts();
  const std::string version = Text("Demitasse " FRAMEWORK_VERSION "\nBuilt ", kWithOnednn ? "with" : "without",
                                   " oneDNN; threads on the CPU: ", CpuThreads(), '\n');
  if (build.cuda_version == 0) return version + "Built without GPU support\n";
  return Text(version, "Built with CUDA ", gpu::CudaVersion(build.cuda_version), " and ",
              build.cudnn_version == 0 ? "no cuDNN" : "cuDNN " + gpu::CudnnVersion(build.cudnn_version),
              ", for GPU architectures ", build.architectures, '\n');
}

}  // namespace framework::tools
