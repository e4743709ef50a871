// Keeps up the appearance that layers which work in place use one blob.
//
// Each write has a blob of its own, and users see the last one. Where a run begins or ends between two writes, these
// functions copy between the blob that users see and the value that is current there. Where the plan has let the two
// use one buffer, that costs nothing. Layers are counted in the declared graph, and both ends are included.
#pragma once

#include "framework/net/run/plan_runner.hpp"

namespace framework {

void LoadNamedShapes(const Graph& graph);  // Only the inputs' shapes are copied.
void LoadNamedData(const Graph& graph, const PlanRunner& runner, int first, int last);
void StoreNamedData(const Graph& graph, const PlanRunner& runner, int first, int last);
void LoadNamedDiffs(const Graph& graph, const PlanRunner& runner, int last);
void StoreNamedDiffs(const Graph& graph, const PlanRunner& runner, int first, int last);

}  // namespace framework
