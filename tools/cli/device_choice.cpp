#include "tools/cli/device_choice.hpp"

#include <glog/logging.h>

#include <algorithm>
#include <charconv>
#include <numeric>
#include <optional>
#include <string>

#include "framework/gpu_options.hpp"
#include "tools/cli/flags.hpp"

DEFINE_string(gpu, "", "the GPU to use, by its number from 0; for train, also several, as in 0,1, or all");
DEFINE_bool(cpu, false, "use the CPU, even if there is a GPU");
DEFINE_int32(threads, 0, "how many threads compute on the CPU; 0 for as many as this process may run at once");
DEFINE_string(memory_limit, "", "the most GPU memory for blobs and workspaces, such as 4GB");
DEFINE_string(workspace_limit, "", "the most scratch memory that a convolution may have for speed, such as 64MB");
DEFINE_bool(deterministic, false, "get the same bits from the GPU on every run, at some cost in speed");
DEFINE_bool(synchronize, false, "wait for the GPU after every layer, so that a fault names its layer");

namespace framework::tools {
namespace {

std::optional<std::size_t> SizeFlag(const char* flag, const std::string& text) {
  if (!IsGiven(flag)) return std::nullopt;
  try {
    return ParseByteSize(text);
  } catch (const Error& error) {
    throw Error(Text("--", flag, ": ", error.message()));
  }
}

[[noreturn]] void RefuseGpuFlag() {
  throw Error(Text("--gpu is \"", FLAGS_gpu, "\"; use a GPU's number, from 0, or --cpu for the CPU"));
}

void SelectCpu(const std::string& reason) {
  UseCpu();
  LOG(INFO) << "Using the CPU, because " << reason;
}

void SelectGpu(int id, const std::string& reason) {
  UseGpu(id);
  LOG(INFO) << "Using GPU " << id << " (" << DescribeGpu(id).name << "), because " << reason;
}

void RequireGpu(int id, const std::string& request, const Origin& origin = {}) {
  if (const std::string why = WhyGpuUnusable(id); !why.empty()) {
    throw Error(origin, Text(request, " asks for GPU ", id, ", which cannot be used: ", why,
                             "; to run on the CPU instead, use --cpu"));
  }
  SelectGpu(id, request + " asks for it");
}

void SelectAnyUsableDevice(int preferred_gpu) {
  const std::string why = WhyGpuUnusable(preferred_gpu);
  const std::string reason = "it is usable and no device was asked for";
  if (why.empty()) return SelectGpu(preferred_gpu, reason);
  for (int id = 0; id < GpuCount(); ++id) {
    if (WhyGpuUnusable(id).empty()) return SelectGpu(id, reason);
  }
  SelectCpu("no GPU is usable: " + why);
}

}  // namespace

std::vector<int> AllGpus() {
  std::vector<int> ids(std::max(GpuCount(), 1));
  std::iota(ids.begin(), ids.end(), 0);
  return ids;
}

std::vector<int> GpusFromFlag() {
  if (FLAGS_gpu == "all") return AllGpus();
  std::vector<int> ids;
  for (const std::string& item : SplitAtCommas(FLAGS_gpu)) {
    int id = -1;
    const char* end = item.data() + item.size();
    if (std::from_chars(item.data(), end, id).ptr != end || id < 0) RefuseGpuFlag();
    ids.push_back(id);
  }
  if (ids.empty() && !FLAGS_gpu.empty()) RefuseGpuFlag();
  return ids;
}

void SetGpuOptionsFromFlags() {
  SetGpuOptions({.memory_limit = SizeFlag("memory_limit", FLAGS_memory_limit),
                 .workspace_limit = SizeFlag("workspace_limit", FLAGS_workspace_limit),
                 .deterministic = FLAGS_deterministic,
                 .synchronize = FLAGS_synchronize});
}

void ChooseDevice(const SolverDefinition* solver) {
  SetGpuOptionsFromFlags();
  SetCpuThreads(FLAGS_threads);
  const std::vector<int> gpus = GpusFromFlag();
  if (FLAGS_cpu && !gpus.empty()) throw Error("--cpu and --gpu contradict each other; give one of them");
  if (gpus.size() > 1) {
    throw Error(Text("--gpu ", FLAGS_gpu, " names ", gpus.size(),
                     " GPUs, but a net runs on one; choose it, as in --gpu ", gpus.front()));
  }

  if (FLAGS_cpu) {
    SelectCpu("--cpu asks for it");
  } else if (!gpus.empty()) {
    RequireGpu(gpus.front(), "--gpu " + FLAGS_gpu);
  } else if (solver == nullptr || !solver->param.has_solver_mode()) {
    SelectAnyUsableDevice(solver == nullptr ? 0 : solver->param.device_id());
  } else if (solver->param.solver_mode() == caffe::SolverParameter::GPU) {
    RequireGpu(solver->param.device_id(), "solver_mode: GPU", solver->origin.Field("solver_mode"));
  } else {
    SelectCpu("solver_mode: CPU asks for it");
  }
}

void LogPrecision(const PlanOptions& plan) {
  if (plan.precision == Precision::kFp32) return;
  if (CurrentDevice() == Device::kCpu) {
    LOG(WARNING) << "The CPU computes in fp32: precision " << ToString(plan.precision) << " applies to GPUs only";
  } else if (!plan.optimize && plan.precision != Precision::kTf32) {
    LOG(WARNING) << "--unplanned stores every blob in fp32, so it computes in tf32 instead of "
                 << ToString(plan.precision);
  } else {
    LOG(INFO) << "Computing in " << ToString(plan.precision);
  }
}

}  // namespace framework::tools
