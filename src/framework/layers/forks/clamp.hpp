// The kernel that keeps a parameter within bounds.
#pragma once

#include <cstdint>

#include "framework/kit/portable.hpp"

namespace framework {

// Runs over Indices, one for each value.
struct ClampValues {
  float* values;
  float low;
  float high;

  HOST_DEVICE void operator()(std::int64_t i) const { values[i] = Min(Max(values[i], low), high); }
};

}  // namespace framework
