#include <algorithm>
#include <iomanip>
#include <iostream>
#include <string>
#include <vector>

#include "framework/core/diagnosis.hpp"
#include "framework/device.hpp"
#include "framework/error.hpp"
#include "tools/cli/device_choice.hpp"
#include "tools/commands/commands.hpp"

namespace framework::tools {
namespace {

template <class Value>
void Print(const char* label, const Value& value) {
  constexpr int kLabelWidth = 31;
  std::cout << Text(std::left, std::setw(kLabelWidth), label, value, '\n');
}

void DeviceQuery() {
  std::vector<int> ids = GpusFromFlag();
  if (ids.empty()) ids = AllGpus();
  for (const int id : ids) {
    const std::string why = WhyGpuUnusable(id);
    if (id >= GpuCount()) throw Error(Text("cannot query GPU ", id, ": ", why));
    const GpuInfo gpu = DescribeGpu(id);
    Print("Device id:", gpu.id);
    Print("Name:", gpu.name);
    Print("Major revision number:", gpu.compute_capability / 10);
    Print("Minor revision number:", gpu.compute_capability % 10);
    Print("Total global memory:", gpu.total_memory);
    Print("Number of multiprocessors:", gpu.multiprocessors);
    Print("CUDA of the driver:", gpu::CudaVersion(gpu.driver_version));
    Print("CUDA of this build:", gpu::CudaVersion(gpu.runtime_version));
    Print("Usable:", why.empty() ? "yes" : "no: " + why);
  }
}

}  // namespace

Command DeviceQueryCommand() {
  return {.name = "device_query",
          .summary = "Describes the GPUs",
          .usage = "[--gpu LIST]",
          .details = "It takes GPU numbers separated by commas, and describes them all without --gpu.",
          .required_flags = {},
          .optional_flags = {"gpu"},
          .run = DeviceQuery};
}

}  // namespace framework::tools
