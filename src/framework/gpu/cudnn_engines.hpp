// Which engine runs a graph. A new problem takes the heuristic's first choice. One that recurs has its engines timed,
// and the winner is remembered on disk.
#pragma once

#include <functional>
#include <span>
#include <string>

#include "framework/gpu/cudnn_backend.hpp"
#include "framework/kit/workspace.hpp"

namespace framework::gpu::cudnn {

struct Problem {
  std::string key;  // One line of text that identifies the problem.
  double multiplications = 0;
  std::function<EngineList()> list_engines;
  std::function<void()> fallback;  // An optional other way to do the work, which an engine has to beat.
};

// Returns false if cuDNN has no engine for the problem, or the fallback is faster. Timing runs the graph many times, so
// it must not read its own output.
bool Run(const Problem& problem, Tensors tensors, Workspace& workspace);

}  // namespace framework::gpu::cudnn
