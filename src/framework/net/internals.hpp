// The parts of a Net that are not public: for solvers, tools and the Python module.
#pragma once

#include <optional>

#include "framework/net.hpp"
#include "framework/net/graph/graph.hpp"
#include "framework/net/run/executor.hpp"

namespace framework {

struct NetInternals {
  Graph graph;
  std::optional<Executor> executor;  // It is made once the graph is complete.

  static NetInternals& Of(const Net& net) { return *net.internals_; }
};

inline Graph& GraphOf(const Net& net) { return NetInternals::Of(net).graph; }
inline Executor& ExecutorOf(const Net& net) { return *NetInternals::Of(net).executor; }
inline LayerContext& ContextOf(const Net& net) { return *GraphOf(net).context; }

}  // namespace framework
