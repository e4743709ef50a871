// Division by a number that is known before a kernel starts, as a multiplication (Granlund and Montgomery, 1994).
// A GPU has no instruction for integer division, and takes some twenty for one.
#pragma once

#include <bit>
#include <cstdint>

#include "framework/kit/portable.hpp"

namespace framework {

class Divisor {
 public:
  // The value has to be at least 1.
  explicit Divisor(std::int64_t value) : value_(value) {
    if (value < 1 || value >> kBits != 0) return;
    shift_ = static_cast<int>(std::bit_width(static_cast<std::uint32_t>(value - 1)));
    multiplier_ = static_cast<std::uint32_t>((((std::int64_t{1} << shift_) - value) << 32) / value + 1);
  }

  HOST_DEVICE std::int64_t value() const { return value_; }

  // The dividend and the divisor have to be below 2^31, and not negative.
  HOST_DEVICE int Divide(int dividend) const {
    const auto n = static_cast<std::uint32_t>(dividend);
    return static_cast<int>((static_cast<std::uint32_t>(std::uint64_t{n} * multiplier_ >> 32) + n) >> shift_);
  }

  // Works like TakeCoordinate, for any index and size.
  HOST_DEVICE std::int64_t TakeFrom(std::int64_t& index) const {
    const std::int64_t rest = (index | value_) >> kBits == 0 ? Divide(static_cast<int>(index)) : index / value_;
    const std::int64_t coordinate = index - rest * value_;
    index = rest;
    return coordinate;
  }

 private:
  static constexpr int kBits = 31;

  std::int64_t value_;
  std::uint32_t multiplier_ = 0;
  int shift_ = 0;
};

}  // namespace framework
