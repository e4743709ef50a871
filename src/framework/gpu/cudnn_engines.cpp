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
#include "framework/gpu/tuning.hpp"
#include "framework/gpu/tuning_cache.hpp"
#include "framework/gpu_options.hpp"

namespace framework::gpu::cudnn {
namespace {

constexpr double kLeastWorthTiming = 1e7;  // With fewer multiplications, any engine takes as long as its launch.
constexpr std::size_t kEnginesTimed = 16;
constexpr std::size_t kMostProblems = 4096;
constexpr std::size_t kFallback = 9999;  // The cache holds this in place of an engine's index if the fallback won.

struct Choice {
  std::shared_ptr<const Engine> engine;  // This is null if no engine suits.
  bool settled = false;
};

// A problem, and all else that its best engine depends on.
struct Request {
  Request(const Problem& its_problem, const Workspace& workspace)
      : problem(its_problem),
        limit(workspace.limit()),
        deterministic(CurrentGpuOptions().deterministic),
        key(Text(problem.key, " within ", limit, deterministic ? " deterministic" : "")) {}

  const Problem& problem;
  std::size_t limit;  // The workspace that speed alone may ask for.
  bool deterministic;
  std::string key;
};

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

Choice ChooseWithoutTiming(const Request& request) {
  const Problem& problem = request.problem;
  const EngineList list = problem.list_engines();
  const std::size_t limit = request.limit;
  const std::optional<std::size_t> winner = Cache().Find(request.key);
  if (winner == kFallback && problem.fallback) return {.engine = nullptr, .settled = true};
  if (winner && *winner < list.precompiled()) {
    if (auto engine = BuildWithin(list, *winner, limit)) return {.engine = std::move(engine), .settled = true};
  }
  const bool settled = request.deterministic || problem.multiplications < kLeastWorthTiming;
  std::shared_ptr<const Engine> smallest_workspace;
  for (std::size_t i = 0; i < list.size(); ++i) {
    if (i >= list.precompiled() && (smallest_workspace || problem.fallback)) break;
    auto engine = BuildWithin(list, i, std::numeric_limits<std::size_t>::max());
    if (!engine) continue;
    if (engine->workspace_bytes() <= limit) return {.engine = std::move(engine), .settled = settled};
    if (!smallest_workspace || engine->workspace_bytes() < smallest_workspace->workspace_bytes())
      smallest_workspace = std::move(engine);
  }
  return {.engine = problem.fallback ? nullptr : smallest_workspace, .settled = true};
}

Choice ChooseByTiming(const Request& request, Tensors tensors, Choice choice) {
  choice.settled = true;
  const Problem& problem = request.problem;
  const EngineList list = problem.list_engines();
  const std::size_t limit = std::min(request.limit, BytesAvailable() / 2);
  const Scratch workspace(limit);
  float best = std::numeric_limits<float>::infinity();
  std::optional<std::size_t> winner;
  for (std::size_t i = 0, timed = 0; i < list.precompiled() && timed < kEnginesTimed; ++i) {
    auto engine = BuildWithin(list, i, limit);
    if (!engine) continue;
    ++timed;
    try {
      const float time = TimeReplayed([&] { engine->Run(tensors, workspace.get()); }, problem.multiplications, best);
      if (time < best) {
        best = time;
        winner = i;
        choice.engine = std::move(engine);
      }
    } catch (const Error&) {
      // An engine may still refuse when it is run. If the GPU itself has failed, this says so.
      Synchronize();
    }
  }
  if (problem.fallback) {
    problem.fallback();  // It has engines of its own to choose, and times them when it runs again.
    if (TimeReplayed(problem.fallback, problem.multiplications, best) < best) {
      winner = kFallback;
      choice.engine = nullptr;
    }
  }
  if (winner && limit == request.limit) Cache().Store(request.key, *winner);
  return choice;
}

std::shared_ptr<const Engine> ChooseEngine(const Request& request, Tensors tensors) {
  static std::recursive_mutex mutex;  // It is recursive because a fallback calls this function again.
  // It is never destroyed, as CUDA may go first.
  static auto& choices = *new std::map<std::pair<int, std::string>, Choice>;

  const std::scoped_lock lock(mutex);
  const std::pair key(CurrentGpu(), request.key);
  const auto found = choices.find(key);
  if (found != choices.end() && found->second.settled) return found->second.engine;
  Recording::Forbid("it has yet to choose a cuDNN engine");
  if (found != choices.end()) {
    return choices.insert_or_assign(key, ChooseByTiming(request, tensors, found->second)).first->second.engine;
  }
  if (choices.size() >= kMostProblems) {
    Synchronize();  // The kernels of the engines that are dropped may still be running.
    choices.clear();
  }
  return choices.emplace(key, ChooseWithoutTiming(request)).first->second.engine;
}

}  // namespace

bool Run(const Problem& problem, Tensors tensors, Workspace& workspace) {
  const std::shared_ptr<const Engine> engine = ChooseEngine(Request(problem, workspace), tensors);
  if (!engine) return false;
  if (Recording* recording = Recording::Active()) recording->KeepAlive(engine);
  engine->Run(tensors, workspace.ForRoutine(Device::kGpu, engine->workspace_bytes()));
  return true;
}

}  // namespace framework::gpu::cudnn
