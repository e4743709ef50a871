#include "framework/parallel/nccl.hpp"

#include "framework/error.hpp"

#if FRAMEWORK_WITH_NCCL

#include <nccl.h>

#include <bit>

#include "framework/core/gpu_memory.hpp"
#include "framework/core/memory.hpp"
#include "framework/gpu/cuda.hpp"
#include "framework/gpu/shared_library.hpp"

namespace framework {
namespace {

struct Nccl {
  gpu::SharedLibrary library{Text("libnccl.so.", NCCL_MAJOR), FRAMEWORK_NCCL_DIR};
  LIBRARY_FUNCTION(ncclAllGather);
  LIBRARY_FUNCTION(ncclAllReduce);
  LIBRARY_FUNCTION(ncclBroadcast);
  LIBRARY_FUNCTION(ncclCommDestroy);
  LIBRARY_FUNCTION(ncclCommGetAsyncError);
  LIBRARY_FUNCTION(ncclCommInitRank);
  LIBRARY_FUNCTION(ncclGetErrorString);
  LIBRARY_FUNCTION(ncclGetLastError);
  LIBRARY_FUNCTION(ncclGetUniqueId);
};

const Nccl& Api() {
  static const Nccl kApi;
  return kApi;
}

std::string Describe(ncclResult_t result, const char* doing) {
  const std::string_view details = Api().ncclGetLastError(nullptr);
  return Text("NCCL failed while ", doing, ": ", Api().ncclGetErrorString(result), details.empty() ? "" : ": ",
              details.substr(0, details.find('\n')));
}

void CheckNccl(ncclResult_t result, const char* doing) {
  if (result != ncclSuccess) throw Error(Describe(result, doing));
}

class NcclTransport final : public Transport {
 public:
  NcclTransport(const NcclId& id, Ranks ranks) : ranks_(ranks) {
    CheckNccl(Api().ncclCommInitRank(&communicator_, ranks.count, std::bit_cast<ncclUniqueId>(id), ranks.rank),
              "connecting the ranks");
  }

  std::string_view name() const override { return "NCCL"; }
  Ranks ranks() const override { return ranks_; }

  void Broadcast(std::span<std::byte> bytes) override {
    constexpr std::size_t kMostAtOnce = std::size_t{16} << 20;
    for (std::size_t start = 0; start < bytes.size(); start += kMostAtOnce) {
      const std::span<std::byte> piece = bytes.subspan(start, std::min(kMostAtOnce, bytes.size() - start));
      std::byte* staged = staging_.Get(Device::kGpu, piece.size());
      if (ranks_.rank == 0) Send(piece, staged);
      CheckNccl(Api().ncclBroadcast(staged, staged, piece.size(), ncclChar, 0, communicator_, gpu::Stream()),
                "broadcasting");
      Fetch(staged, piece);
    }
  }

  void AllGather(std::span<const std::byte> mine, std::span<std::byte> all) override {
    std::byte* staged = staging_.Get(Device::kGpu, all.size());
    std::byte* own = staged + ranks_.rank * mine.size();
    Send(mine, own);
    CheckNccl(Api().ncclAllGather(own, staged, mine.size(), ncclChar, communicator_, gpu::Stream()), "gathering");
    Fetch(staged, all);
  }

  void StartAllReduce(Device /*device*/, std::span<float> values) override {
    Follow(side_stream_.get(), gpu::Stream());
    CheckNccl(Api().ncclAllReduce(values.data(), values.data(), values.size(), ncclFloat, ncclAvg, communicator_,
                                  side_stream_.get()),
              "averaging gradients");
  }

  void FinishAllReduces(Device device) override {
    if (device == Device::kGpu) Follow(gpu::Stream(), side_stream_.get());
  }

  bool runs_on_gpu() const override { return true; }

  std::string Failure() const override {
    ncclResult_t result = ncclSuccess;
    Api().ncclCommGetAsyncError(communicator_, &result);
    return result == ncclSuccess || result == ncclInProgress ? "" : Describe(result, "talking to another rank");
  }

  void Close() override { CheckNccl(Api().ncclCommDestroy(communicator_), "closing"); }

 private:
  static void Send(std::span<const std::byte> bytes, std::byte* staged) {
    gpu::Check(cudaMemcpyAsync(staged, bytes.data(), bytes.size(), cudaMemcpyHostToDevice, gpu::Stream()),
               "sending to other ranks");
  }

  static void Fetch(const std::byte* staged, std::span<std::byte> bytes) {
    gpu::Check(cudaMemcpyAsync(bytes.data(), staged, bytes.size(), cudaMemcpyDeviceToHost, gpu::Stream()),
               "hearing from other ranks");
    gpu::Synchronize();
  }

  void Follow(cudaStream_t follower, cudaStream_t leader) const {
    gpu::Check(cudaEventRecord(event_.get(), leader), "averaging gradients");
    gpu::Check(cudaStreamWaitEvent(follower, event_.get()), "averaging gradients");
  }

  Ranks ranks_;
  gpu::OwnedStream side_stream_ = gpu::CreateSideStream();
  gpu::Event event_ = gpu::CreateEvent();
  Memory staging_{std::size_t{1} << 20};
  ncclComm_t communicator_ = nullptr;
};

}  // namespace

std::string WhyNoNccl() try {
  Api();
  return "";
} catch (const Error& error) {
  return error.message();
}

NcclId NewNcclId() {
  ncclUniqueId id{};
  CheckNccl(Api().ncclGetUniqueId(&id), "opening a port for the ranks");
  return std::bit_cast<NcclId>(id);
}

GpuUuid UuidOfCurrentGpu() {
  cudaDeviceProp properties{};
  gpu::Check(cudaGetDeviceProperties(&properties, CurrentGpu()), "describing itself");
  return std::bit_cast<GpuUuid>(properties.uuid);
}

std::unique_ptr<Transport> ConnectThroughNccl(const NcclId& id, Ranks ranks) {
  return std::make_unique<NcclTransport>(id, ranks);
}

}  // namespace framework

#else

namespace framework {

std::string WhyNoNccl() { return "this build has no NCCL; install the CUDA Toolkit and NCCL, and build again"; }
NcclId NewNcclId() { throw Error(WhyNoNccl()); }
GpuUuid UuidOfCurrentGpu() { return {}; }
std::unique_ptr<Transport> ConnectThroughNccl(const NcclId& /*id*/, Ranks /*ranks*/) { throw Error(WhyNoNccl()); }

}  // namespace framework

#endif
