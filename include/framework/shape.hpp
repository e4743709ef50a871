// The sizes of an array along its axes.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace framework {

// Caffe's logical shape, such as (N, C, H, W), whatever the layout in memory. A scalar has no axes.
using Shape = std::vector<std::int64_t>;

inline constexpr int kMaxAxes = 32;
inline constexpr std::int64_t kMaxCount = std::int64_t{1} << 36;  // 256 GiB of fp32.

// Returns the number of elements. Throws if an axis is negative or a limit above is exceeded.
std::int64_t Count(const Shape& shape);
std::string ToString(const Shape& shape);  // Returns a text such as "2 x 3 x 5", or "scalar".

}  // namespace framework
