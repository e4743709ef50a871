// How long each step of a plan takes.
#pragma once

#include <vector>

#include "framework/net/run/executor.hpp"

namespace framework {

// See Net::TimeSteps.
std::vector<StepTime> TimeSteps(Executor& executor, int iterations);

}  // namespace framework
