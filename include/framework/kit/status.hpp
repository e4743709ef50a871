// What a pass tells the host: its loss, and whether the data held a bad index.
#pragma once

#include <atomic>
#include <cstdint>

#include "framework/kit/lanes.hpp"

namespace framework {

struct PassStatus {
  // Zero, or the complement of (guard: 16 bits, position: 16, value: 32). The largest is then the first fault.
  unsigned long long fault = 0;  // NOLINT(google-runtime-int): the type of CUDA's atomics.
  float loss = 0;
  // A training pass sets this if its loss is not finite. It and `fault` stay set until the host clears them.
  int diverged = 0;

  HOST_DEVICE bool healthy() const { return fault == 0 && diverged == 0; }
  int faulty_guard() const { return static_cast<int>(~fault >> 48); }
  float faulty_value() const { return FloatFromBits(static_cast<std::uint32_t>(~fault)); }
};

// Checks an index that comes from data, such as a label, inside a kernel. A bad one becomes an Error after the pass.
struct IndexGuard {
  static constexpr int kMostGuards = 0xFFFF;
  static constexpr int kLastPosition = 0xFFFF;  // A fault at any later position is recorded with this one.

  PassStatus* status;
  int id;
  std::int64_t limit;

  // Returns the value truncated to an integer, as in Caffe, if that is from 0 to limit - 1. Otherwise it records a
  // fault and returns -1, and the kernel has to skip the item. `position` decides which of several faults is reported.
  HOST_DEVICE std::int64_t Admit(float value, std::int64_t position) const {
    if (value > -1 && value < static_cast<float>(limit) && limit > 0) return static_cast<std::int64_t>(value);
    using Word = decltype(status->fault);
    const Word fault = ~(static_cast<Word>(id) << 48 |
                         static_cast<Word>(Min<std::int64_t>(position, kLastPosition)) << 32 | BitsOf(value));
#ifdef __CUDA_ARCH__
    atomicMax(&status->fault, fault);
#else
    const std::atomic_ref first(status->fault);
    for (Word seen = first; seen < fault && !first.compare_exchange_weak(seen, fault);) {
    }
#endif
    return -1;
  }
};

}  // namespace framework
