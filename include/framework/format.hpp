// Shapes, and how a blob's elements are stored where a device works on them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace framework {

// Caffe's logical shape, such as (N, C, H, W), whatever the layout in memory. A scalar has no axes.
using Shape = std::vector<std::int64_t>;

inline constexpr int kMaxAxes = 32;
inline constexpr std::int64_t kMaxCount = std::int64_t{1} << 36;  // 256 GiB of fp32.

// The number of elements. Throws if an axis is negative or a limit above is exceeded.
std::int64_t Count(const Shape& shape);
std::string ToString(const Shape& shape);  // "2 x 3 x 5", or "scalar".

enum class DataType : std::uint8_t { kFloat, kBFloat16 };

constexpr std::size_t SizeOf(DataType type) { return type == DataType::kFloat ? 4 : 2; }

enum class Layout : std::uint8_t {
  kPlain,         // Row-major in the order of the shape.
  kChannelsLast,  // Axis 1 varies fastest: (N, H, W, C).
};

struct Format {
  DataType type = DataType::kFloat;
  Layout layout = Layout::kPlain;

  bool operator==(const Format&) const = default;
};

// An array seen as three row-major axes, with the one of interest in the middle.
struct Extent {
  std::int64_t outer = 0;
  std::int64_t channels = 1;
  std::int64_t inner = 1;

  constexpr std::int64_t count() const { return outer * channels * inner; }
  bool operator==(const Extent&) const = default;
};

}  // namespace framework
