// How a blob's elements are stored where a device works on them.
#pragma once

#include <cstdint>

namespace framework {

// kit/element_types.hpp has the C++ type, the size and the name of each.
enum class DataType : std::uint8_t { kFloat, kBFloat16, kFloat16 };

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
