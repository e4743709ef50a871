// The kernel of loss_sum.hpp.
#pragma once

#include <cstdint>

#include "framework/kit/arithmetic.hpp"
#include "framework/kit/status.hpp"

namespace framework {

// These terms make Total add a top's share to the loss.
template <class T>
struct LossTerms {
  const T* top;
  float weight;
  bool first;  // The first top overwrites the loss, and the others add to it.
  bool training;
  PassStatus* status;

  HOST_DEVICE Term At(std::int64_t i) const { return {LoadOne(top + i)}; }
  HOST_DEVICE void Finish(std::int64_t /*channel*/, double sum, double /*unused*/) const {
    status->loss = (first ? 0 : status->loss) + weight * static_cast<float>(sum);
    constexpr std::uint32_t kExponent = 0x7F800000;
    if (training && (BitsOf(status->loss) & kExponent) == kExponent) status->diverged = 1;
  }
};

}  // namespace framework
