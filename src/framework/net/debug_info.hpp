// The log lines of `debug_info`: the mean magnitude of what each layer has just computed, in Caffe's format.
#pragma once

#include "framework/net/step_runner.hpp"

namespace framework {

void LogForward(const StepRunner& runner);
void LogBackward(const StepRunner& runner);

}  // namespace framework
