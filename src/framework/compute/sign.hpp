// The slope of |x|.
#pragma once

#include "framework/core/portable.hpp"

namespace framework {

HOST_DEVICE float Sign(float x) { return x > 0 ? 1.F : x < 0 ? -1.F : 0.F; }

}  // namespace framework
