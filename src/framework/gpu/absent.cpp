// Stands in for the rest of gpu/ in a build without CUDA, where UseGpu always fails.
#include "framework/core/diagnosis.hpp"
#include "framework/core/gpu_memory.hpp"
#include "framework/device.hpp"
#include "framework/error.hpp"
#include "framework/gpu/graph.hpp"
#include "framework/gpu/staging.hpp"
#include "framework/gpu/tensor_cores.hpp"

namespace framework {
namespace {

[[noreturn]] void NoGpu(int id = 0) { throw Error(Text("GPU ", id, " cannot be used: ", WhyGpuUnusable(id))); }

}  // namespace

int GpuCount() { return 0; }
GpuInfo DescribeGpu(int id) { NoGpu(id); }
void* GpuStream() { NoGpu(); }
std::size_t PeakGpuMemory() { return 0; }

namespace gpu {

BuildFacts GatherBuildFacts() { return {}; }
Facts GatherFacts(int id, bool /*starts_card*/) { return {.id = id}; }
TensorCores TensorCoresInUse() { return {}; }

std::size_t BytesHeld() { return 0; }
std::size_t BytesAvailable() { NoGpu(); }
void Start(int id) { NoGpu(id); }
void Synchronize() { NoGpu(); }
void* Allocate(std::size_t /*bytes*/) { NoGpu(); }
void Free(void* /*address*/, std::size_t /*bytes*/) noexcept {}
void Zero(void* /*address*/, std::size_t /*bytes*/) { NoGpu(); }
void Copy(void* /*to*/, const void* /*from*/, std::size_t /*bytes*/) { NoGpu(); }
void Upload(const Extent& /*extent*/, const float* /*host*/, void* /*address*/, Format /*format*/) { NoGpu(); }
void Download(const Extent& /*extent*/, const void* /*address*/, Format /*format*/, float* /*host*/) { NoGpu(); }

// These can be members, and so need destructors, but are never constructed.
struct Staging::State {};
Staging::~Staging() = default;
struct Readback::State {};
Readback::~Readback() = default;
struct CapturedGraph::State {};
CapturedGraph::~CapturedGraph() = default;

}  // namespace gpu
}  // namespace framework
