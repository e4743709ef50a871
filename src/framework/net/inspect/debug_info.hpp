// The log lines of `debug_info`: the mean magnitude of what each layer has just computed, in Caffe's format.
#pragma once

#include <string>

#include "framework/net/run/step_runner.hpp"

namespace framework {

void LogForward(const StepRunner& runner);
void LogBackward(const StepRunner& runner);

// After a forward pass: a sentence about the step if its tops hold NaN or an infinity, or else nothing.
std::string DescribeNonFinite(const StepRunner& runner);

}  // namespace framework
