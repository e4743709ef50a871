#include <glog/logging.h>

#include <algorithm>
#include <iostream>
#include <string>
#include <vector>

#include "framework/core/buffer.hpp"
#include "framework/core/diagnosis.hpp"
#include "framework/core/units.hpp"
#include "framework/kit/portable.hpp"
#include "framework/net/inspect/cross_check.hpp"
#include "tools/cli/device_choice.hpp"
#include "tools/cli/help.hpp"
#include "tools/commands/commands.hpp"

namespace framework::tools {
namespace {

std::string Reported(const char* what, std::string problem) {
  std::cout << "  " << what << ": " << (problem.empty() ? "right" : "FAILED") << '\n' << std::flush;
  return problem;
}

// Runs one layer forward and backward on both devices. Returns the error's message, or an empty string.
std::string CheckLayer(int gpu, const char* what, const char* layer) {
  const std::string text = Text(R"(
      layer { name: "x" type: "Input" top: "x" input_param { shape { dim: [2, 8, 9, 9] } } }
      layer { name: "trial" bottom: "x" top: "y" loss_weight: 1 )",
                                layer, "} force_backward: true");
  std::string problem;
  try {
    const NetOptions options{.plan = {.optimize = false}};
    Net reference(ParseNet(text, "trial"), options);
    Net candidate(ParseNet(text, "trial"), options);
    CrossCheck({reference, UseCpu}, {candidate, [gpu] { UseGpu(gpu); }});
  } catch (const Error& error) {
    problem = error.message();
  }
  return Reported(what, problem);
}

// Values that change their format on the way to the GPU pass through scratch memory, which CUDA provides differently.
std::string CheckScratchMemory(int gpu) {
  std::string problem;
  try {
    UseGpu(gpu);
    Blob blob({1});
    *blob.mutable_cpu_data() = 1;
    blob.data_buffer()->SetFormat(Device::kGpu, {.type = DataType::kFloat16});
    blob.data_buffer()->Modify(Device::kGpu);
    if (*blob.cpu_data() != 1) problem = "a value has changed on its way there and back";
  } catch (const Error& error) {
    problem = error.message();
  }
  return Reported("scratch memory", problem);
}

std::string CheckGpu(int id) {
  const gpu::Facts facts = gpu::GatherFacts(id);
  if (id < facts.count) {
    std::cout << "GPU " << id << ": " << facts.name << ", compute capability " << facts.compute_capability / 10 << '.'
              << facts.compute_capability % 10 << ", " << ByteSize(DescribeGpu(id).total_memory) << '\n'
              << std::flush;
  }
  std::string problem = gpu::Diagnose(facts);
  if (problem.empty()) problem = CheckLayer(id, "a kernel", R"(type: "TanH")");
  if (problem.empty()) problem = CheckScratchMemory(id);
  if (problem.empty())
    problem = CheckLayer(id, "a matrix product", R"(type: "InnerProduct" inner_product_param { num_output: 8 })");
  if (!problem.empty()) return problem;
  return CheckLayer(id, "a convolution", R"(type: "Convolution" convolution_param { num_output: 8 kernel_size: 3 })");
}

void Doctor() {
  FLAGS_minloglevel = std::max(FLAGS_minloglevel, google::GLOG_WARNING + 0);
  std::vector<int> ids = GpusFromFlag();
  if (ids.empty()) ids = AllGpus();
  std::cout << VersionText();
  if constexpr (kWithCuda) {
    const int driver = gpu::GatherFacts(ids.front()).driver_version;
    std::cout << "Driver: " << (driver == 0 ? "none" : "for CUDA up to " + gpu::CudaVersion(driver)) << '\n';
  }
  if constexpr (kWithCudnn) {
    const gpu::CudnnFacts cudnn = gpu::GatherCudnnFacts();
    std::cout << "cuDNN at run time: "
              << (cudnn.version == 0
                      ? "none"
                      : gpu::CudnnVersion(cudnn.version) + ", for CUDA " + gpu::CudaVersion(cudnn.cuda_version))
              << '\n';
  }

  std::string problems;
  for (const int id : ids) {
    if (const std::string problem = CheckGpu(id); !problem.empty())
      problems += Text("GPU ", id, " cannot be used: ", problem, '\n');
  }
  std::cout.flush();
  if (!problems.empty()) throw Error(problems + "The CPU can, with --cpu.");
  std::cout << "All is well.\n";
}

}  // namespace

Command DoctorCommand() {
  return {.name = "doctor",
          .summary = "Tries each GPU, and says what is wrong and how to mend it",
          .usage = "[--gpu LIST]",
          .details = "It exits with status 1 unless every GPU that it tries computes correctly.",
          .required_flags = {},
          .optional_flags = {"gpu"},
          .run = Doctor};
}

}  // namespace framework::tools
