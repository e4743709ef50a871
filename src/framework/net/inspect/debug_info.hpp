// The log lines of `debug_info`: the mean magnitude of what each layer has just computed, in Caffe's format.
#pragma once

#include "framework/net/run/plan_runner.hpp"

namespace framework {

// This function is an Observer.
void LogMagnitudes(Moment moment, const StepRunner& runner);

}  // namespace framework
