// The logistic function, which gates and losses share.
#pragma once

#include <cmath>

#include "framework/core/portable.hpp"

namespace framework {

// An exponential that overflows gives 0, which is right.
HOST_DEVICE float Logistic(float x) { return 1 / (1 + expf(-x)); }

}  // namespace framework
