// Runs some of a net's layers. A fused step that the range cuts through runs as its parts.
#pragma once

#include "framework/net/run/plan_runner.hpp"

namespace framework {

// Layers are counted in the declared graph, and both ends are included.
void RunLayersForward(PlanRunner& runner, int first, int last);
void RunLayersBackward(PlanRunner& runner, int first, int last);

}  // namespace framework
