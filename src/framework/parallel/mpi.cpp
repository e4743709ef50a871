#include "framework/parallel/mpi.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <condition_variable>
#include <cstdlib>
#include <deque>
#include <filesystem>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include "framework/core/gpu_memory.hpp"
#include "framework/core/system.hpp"
#include "framework/core/units.hpp"
#include "framework/error.hpp"
#include "framework/parallel/mpi_plugin.hpp"

namespace framework {
namespace {

constexpr std::size_t kMostAtOnce = std::size_t{1} << 28;  // MPI counts in int.

const MpiFunctions* mpi = nullptr;

// Returns the number of processes that Open MPI's or MPICH's launcher has started, or null.
const char* LaunchersCount() {
  const char* count = std::getenv("OMPI_COMM_WORLD_SIZE");
  return count != nullptr ? count : std::getenv("PMI_SIZE");
}

const MpiFunctions* LoadPlugin() {
  // The symbols are loaded globally, because Open MPI's own plugins expect to find them in the process.
  void* plugin = dlopen((LibraryFolder() / "libdemitasse_mpi.so").c_str(), RTLD_NOW | RTLD_GLOBAL);
  void* functions = plugin == nullptr ? nullptr : dlsym(plugin, "DemitasseMpiFunctions");
  if (functions == nullptr) {
    throw Error(Text("this process is one of an MPI job, but cannot use MPI (", dlerror(),
                     "); install libopenmpi-dev or another MPI, and build again"));
  }
  return reinterpret_cast<decltype(&DemitasseMpiFunctions)>(functions)();
}

template <class T, class Work>
void InPieces(std::span<T> values, const Work& work) {
  for (std::size_t start = 0; start < values.size(); start += kMostAtOnce) {
    work(&values[start], static_cast<int>(std::min(kMostAtOnce, values.size() - start)));
  }
}

// A thread does the all-reduce, since MPI's own nonblocking calls make no progress while the caller computes.
class MpiTransport final : public Transport {
 public:
  explicit MpiTransport(Ranks ranks) : ranks_(ranks) {}

  std::string_view name() const override { return "MPI"; }
  Ranks ranks() const override { return ranks_; }

  void Broadcast(std::span<std::byte> bytes) override { InPieces(bytes, mpi->broadcast); }

  void AllGather(std::span<const std::byte> mine, std::span<std::byte> all) override {
    if (mine.size() > kMostAtOnce) {
      throw Error(Text("a rank has ", ByteSize(mine.size()), " of results to share; give the net smaller outputs"));
    }
    mpi->all_gather(mine.data(), static_cast<int>(mine.size()), all.data());
  }

  void StartAllReduce(Device device, std::span<float> values) override {
    if (device == Device::kGpu) values = Download(values);
    const std::scoped_lock lock(mutex_);
    queue_.push_back(values);
    changed_.notify_all();
  }

  void FinishAllReduces(Device device) override {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this] { return queue_.empty(); });
    lock.unlock();
    const std::size_t used = std::exchange(copies_in_use_, 0);
    if (device != Device::kGpu) return;
    for (const HostCopy& copy : std::span(copies_).first(used)) {
      gpu::Upload({.outer = std::ssize(copy.values)}, copy.values.data(), copy.origin, Format{});
    }
  }

 private:
  struct HostCopy {
    float* origin = nullptr;
    std::vector<float> values;
  };

  std::span<float> Download(std::span<float> on_gpu) {
    if (copies_in_use_ == copies_.size()) copies_.emplace_back();
    HostCopy& copy = copies_[copies_in_use_++];
    copy.origin = on_gpu.data();
    copy.values.resize(on_gpu.size());
    gpu::Download({.outer = std::ssize(on_gpu)}, copy.origin, Format{}, copy.values.data());
    return copy.values;
  }

  void Work(const std::stop_token& stop) {
    const float share = 1 / static_cast<float>(ranks_.count);
    std::unique_lock lock(mutex_);
    while (changed_.wait(lock, stop, [this] { return !queue_.empty(); })) {
      const std::span<float> values = queue_.front();
      lock.unlock();
      InPieces(values, mpi->sum);
      for (float& value : values) value *= share;
      lock.lock();
      queue_.pop_front();
      changed_.notify_all();
    }
  }

  Ranks ranks_;
  std::vector<HostCopy> copies_;
  std::size_t copies_in_use_ = 0;

  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::deque<std::span<float>> queue_;  // The first is being worked on.
  std::jthread worker_{[this](const std::stop_token& stop) { Work(stop); }};
};

}  // namespace

bool StartedByMpi() {
  const auto is_several = [](const char* count) { return count == nullptr || std::string_view(count) != "1"; };
  if (const char* count = LaunchersCount()) return is_several(count);
  return std::getenv("PMIX_RANK") != nullptr && is_several(std::getenv("SLURM_STEP_NUM_TASKS"));
}

std::unique_ptr<Transport> ConnectThroughMpi() {
  if (mpi != nullptr) throw Error("MPI cannot be started twice in one process");
  mpi = LoadPlugin();
  Ranks ranks;
  if (!mpi->start(ranks.rank, ranks.count)) {
    throw Error("this MPI takes calls from one thread only; use one that offers MPI_THREAD_SERIALIZED");
  }
  // Under another MPI's launcher, each process would be a job of its own.
  if (const char* started = LaunchersCount(); started != nullptr && started != Text(ranks.count)) {
    throw Error(Text("the launcher has started ", started, " ranks, but this MPI finds ", ranks.count,
                     ", so each would train alone; use the mpirun of the MPI that the program was built with"));
  }
  return std::make_unique<MpiTransport>(ranks);
}

bool MpiIsRunning() { return mpi != nullptr && mpi->running(); }

void FinishMpi() { mpi->finish(); }

void AbortMpi(int status) { mpi->abort(status); }

}  // namespace framework
