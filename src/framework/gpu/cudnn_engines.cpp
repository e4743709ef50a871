#include "framework/gpu/cudnn_engines.hpp"

#include <algorithm>
#include <limits>
#include <map>
#include <mutex>
#include <optional>

#include "framework/core/gpu_memory.hpp"
#include "framework/core/recording.hpp"
#include "framework/error.hpp"
#include "framework/gpu/cuda.hpp"
#include "framework/gpu/graph.hpp"
#include "framework/gpu/tuning_cache.hpp"

namespace framework::gpu::cudnn {
namespace {

constexpr double kLeastWorthTiming = 1e7;  // Multiplications. Below this, any engine takes as long as its launch.
constexpr std::size_t kEnginesTimed = 16;
constexpr std::size_t kMostProblems = 4096;

struct Choice {
  std::shared_ptr<const Engine> engine;  // Null if there is none.
  bool settled = false;
};

std::size_t FreeMemory() {
  std::size_t free = 0;
  std::size_t total = 0;
  Check(cudaMemGetInfo(&free, &total), "measuring its memory");
  return free;
}

// The workspace that speed alone may ask for.
std::size_t WorkspaceLimit() { return std::min(std::size_t{512} << 20, FreeMemory() / 4); }

std::shared_ptr<const Engine> BuildWithin(const EngineList& list, std::size_t index, std::size_t limit) {
  const std::optional<Engine> engine = list.Build(index);
  return engine && engine->workspace_bytes() <= limit ? std::make_shared<const Engine>(*engine) : nullptr;
}

TuningCache& Cache() {
  static std::map<int, TuningCache> caches;
  if (!caches.contains(CurrentGpu())) {
    caches.emplace(CurrentGpu(), TuningCache::For(Text("cudnn-", Version(), '-', DescribeGpu(CurrentGpu()).name)));
  }
  return caches.at(CurrentGpu());
}

Choice ChooseWithoutTiming(const Problem& problem) {
  const EngineList list = problem.list_engines();
  const std::size_t limit = WorkspaceLimit();
  if (const auto winner = Cache().Find(problem.key); winner && *winner < list.precompiled()) {
    if (auto engine = BuildWithin(list, *winner, limit)) return {.engine = std::move(engine), .settled = true};
  }
  for (const std::size_t room : {limit, FreeMemory() / 2}) {
    for (std::size_t i = 0; i < list.size(); ++i) {
      if (auto engine = BuildWithin(list, i, room)) {
        return {.engine = std::move(engine), .settled = problem.multiplications < kLeastWorthTiming};
      }
    }
  }
  return {.engine = nullptr, .settled = true};
}

// The best of a few runs, replayed from a graph as they will be in use, so that the host's speed plays no part.
float Time(const Engine& engine, std::span<void* const> tensors, void* workspace, float time_to_beat) {
  constexpr int kRuns = 3;
  engine.Run(tensors, workspace);  // Loads its kernels.
  const CapturedGraph twice([&] {
    engine.Run(tensors, workspace);
    engine.Run(tensors, workspace);
  });
  float best = std::numeric_limits<float>::infinity();
  for (int run = 0; run < kRuns; ++run) {
    best = std::min(best, Milliseconds([&] { twice.Replay(); }));
    if (best > 2 * time_to_beat + 0.05F) break;
  }
  return best;
}

void ChooseByTiming(const Problem& problem, std::span<void* const> tensors, Choice& choice) {
  choice.settled = true;
  const EngineList list = problem.list_engines();
  const std::size_t limit = WorkspaceLimit();
  const Scratch workspace(limit);
  float best = std::numeric_limits<float>::infinity();
  std::optional<std::size_t> winner;
  for (std::size_t i = 0, timed = 0; i < list.precompiled() && timed < kEnginesTimed; ++i) {
    auto engine = BuildWithin(list, i, limit);
    if (!engine) continue;
    ++timed;
    try {
      if (const float time = Time(*engine, tensors, workspace.get(), best); time < best) {
        best = time;
        winner = i;
        choice.engine = std::move(engine);
      }
    } catch (const Error&) {
      // An engine may still refuse when it is run. If the GPU itself has failed, this says so.
      Synchronize();
    }
  }
  if (winner) Cache().Store(problem.key, *winner);
}

std::shared_ptr<const Engine> ChooseEngine(const Problem& problem, std::span<void* const> tensors) {
  static std::mutex mutex;
  static auto& choices = *new std::map<std::pair<int, std::string>, Choice>;  // Never destroyed, as CUDA may go first.

  const std::scoped_lock lock(mutex);
  const std::pair key(CurrentGpu(), problem.key);
  const auto found = choices.find(key);
  if (found != choices.end() && found->second.settled) return found->second.engine;
  Recording::Forbid("it has yet to choose a cuDNN engine");
  if (found != choices.end()) {
    ChooseByTiming(problem, tensors, found->second);
    return found->second.engine;
  }
  if (choices.size() == kMostProblems) {
    Synchronize();  // Their kernels may be running.
    choices.clear();
  }
  return choices.emplace(key, ChooseWithoutTiming(problem)).first->second.engine;
}

}  // namespace

bool Run(const Problem& problem, std::span<void* const> tensors, Workspace& workspace) {
  const std::shared_ptr<const Engine> engine = ChooseEngine(problem, tensors);
  if (!engine) return false;
  if (Recording* recording = Recording::Active()) recording->KeepAlive(engine);
  engine->Run(tensors, workspace.ForRoutine(Device::kGpu, engine->workspace_bytes()));
  return true;
}

}  // namespace framework::gpu::cudnn
