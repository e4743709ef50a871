// Choosing the fastest of several ways to do some work on the GPU.
#pragma once

#include <cstddef>
#include <functional>
#include <string>

namespace framework::gpu {

// Returns the best time of a few runs. They are replayed from a graph, as they will be in use, so that the host's speed
// plays no part. It gives up early on work that is far slower than `time_to_beat`.
float TimeReplayed(const std::function<void()>& work, double multiplications, float time_to_beat);

struct Contest {
  std::string key;  // One line of text that identifies the work and the ways.
  double multiplications = 0;
  std::size_t ways = 0;
  // Does the work in one way, or returns false if that cannot do it. It is called many times.
  std::function<bool(std::size_t way)> run;
};

// Returns way 0 for new work. Work that recurs is timed, and the winner is remembered on disk.
std::size_t ChooseWay(const Contest& contest);

}  // namespace framework::gpu
