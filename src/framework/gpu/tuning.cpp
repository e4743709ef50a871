#include "framework/gpu/tuning.hpp"

#include <algorithm>
#include <limits>
#include <map>
#include <mutex>
#include <optional>
#include <unordered_map>

#include "framework/core/diagnosis.hpp"
#include "framework/core/recording.hpp"
#include "framework/device.hpp"
#include "framework/error.hpp"
#include "framework/gpu/graph.hpp"
#include "framework/gpu/tuning_cache.hpp"
#include "framework/gpu_options.hpp"

namespace framework::gpu {
namespace {

constexpr double kLeastWorthTiming = 1e6;  // With fewer multiplications, any way takes as long as its launch.
constexpr std::size_t kMostContests = 4096;

struct Winners {
  TuningCache on_disk =
      TuningCache::For(Text("methods-", GatherBuildFacts().cudnn_version, '-', DescribeGpu(CurrentGpu()).name));
  std::unordered_map<std::string, std::optional<std::size_t>> seen;  // Work that has been seen once has no winner.
};

std::size_t Fastest(const Contest& contest) {
  float best = std::numeric_limits<float>::infinity();
  std::size_t winner = 0;
  for (std::size_t way = 0; way < contest.ways; ++way) {
    // A way may have choices of its own to make, which it settles when it runs again.
    if (!contest.run(way)) continue;
    const float time = TimeReplayed([&] { contest.run(way); }, contest.multiplications, best);
    if (time < best) {
      best = time;
      winner = way;
    }
  }
  return winner;
}

}  // namespace

float TimeReplayed(const std::function<void()>& work, double multiplications, float time_to_beat) {
  constexpr int kRuns = 3;
  // A short kernel is repeated, or the graph's launch would hide it.
  const int repeats = multiplications < 5e9 ? 8 : 2;
  work();  // The first run loads the kernels.
  // Some engines are a thousand times slower than the best.
  if (const float once = Milliseconds(work) * static_cast<float>(repeats); once > 2 * time_to_beat + 1) return once;
  const CapturedGraph graph([&] {
    for (int i = 0; i < repeats; ++i) work();
  });
  float best = std::numeric_limits<float>::infinity();
  for (int run = 0; run < kRuns; ++run) {
    best = std::min(best, Milliseconds([&] { graph.Replay(); }));
    if (best > 2 * time_to_beat + 0.05F) break;
  }
  return best;
}

std::size_t ChooseWay(const Contest& contest) {
  if (contest.ways < 2 || contest.multiplications < kLeastWorthTiming || CurrentGpuOptions().deterministic) return 0;
  static std::mutex mutex;
  static std::map<int, Winners> by_gpu;
  const std::scoped_lock lock(mutex);
  Winners& winners = by_gpu[CurrentGpu()];
  const auto found = winners.seen.find(contest.key);
  const bool recurs = found != winners.seen.end();
  if (const std::optional<std::size_t> settled = recurs ? found->second : std::nullopt) return *settled;

  Recording::Forbid("it has yet to choose how to convolve");
  std::optional<std::size_t> winner = winners.on_disk.Find(contest.key);
  if (winner >= contest.ways) winner.reset();
  if (!winner && recurs) winners.on_disk.Store(contest.key, winner.emplace(Fastest(contest)));
  if (winners.seen.size() >= kMostContests) winners.seen.clear();
  winners.seen[contest.key] = winner;
  return winner.value_or(0);
}

}  // namespace framework::gpu
