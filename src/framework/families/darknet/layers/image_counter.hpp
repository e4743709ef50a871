// The count of images that a net has been trained on, and the kernel that advances it. The count is an ImageCounter
// layer's only statistic, so that every kind of weights file keeps it. fp32 holds integers exactly only up to 2^24, so
// the count is stored as two digits in that base.
#pragma once

#include <cstdint>

#include "framework/kit/lanes.hpp"

namespace framework::darknet {

inline constexpr int kCountDigitBits = 24;

HOST_DEVICE std::uint64_t ReadCount(const float* digits) {
  const auto digit = [](float value) { return static_cast<std::uint64_t>(value > 0 ? Min(value, 0x1p40F) : 0); };
  return digit(digits[0]) + (digit(digits[1]) << kCountDigitBits);
}

HOST_DEVICE void WriteCount(std::uint64_t count, float* digits) {
  digits[0] = static_cast<float>(count % (1 << kCountDigitBits));
  digits[1] = static_cast<float>(count >> kCountDigitBits);
}

// Runs over a single index.
struct CountImages {
  std::int64_t images;
  float* digits;
  float* top;  // It may be null.

  HOST_DEVICE void operator()(std::int64_t /*index*/) const {
    const std::uint64_t count = ReadCount(digits) + images;
    WriteCount(count, digits);
    if (top != nullptr) *top = static_cast<float>(count);
  }
};

}  // namespace framework::darknet
