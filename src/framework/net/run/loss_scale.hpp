// The factor by which fp16 training multiplies its gradients, so that small ones do not round to zero, and the kernels
// that apply and adjust it (Micikevicius et al., 2018).
#pragma once

#include <cmath>
#include <cstdint>

#include "framework/kit/lanes.hpp"
#include "framework/kit/status.hpp"
#include "framework/net/graph/parameter_table.hpp"

namespace framework {

// The factor is a power of two, so applying it rounds nothing.
struct LossScale {
  static constexpr float kLeast = 0x1p-14F;
  static constexpr float kMost = 0x1p24F;
  static constexpr int kStepsToDouble = 500;

  float factor = 0x1p12F;
  int good_steps = 0;  // The updates since the factor last changed.
  int overflowed = 0;  // A gradient is not finite, so the next update is skipped.

  HOST_DEVICE float Factor(bool inverse) const { return inverse ? 1 / factor : factor; }
};

// Multiplies Elements by the factor or its inverse. If `replacement` is not 0, it stands in for the elements.
template <class T>
struct ScaleDiff {
  const LossScale* scale;
  bool inverse;
  float replacement;
  T* diff;

  template <int N>
  HOST_DEVICE void Run(std::int64_t i) const {
    const auto before = Load<N>(diff + i);
    const float factor = scale->Factor(inverse);
    Store(diff + i, MakeLanes<N>([&](int j) { return factor * (replacement != 0 ? replacement : before[j]); }));
  }
};

// Does the same for all the parameters' gradients, and notes an overflow. It runs over Indices, one for each pack.
struct ScaleGradients {
  ParameterTable table;
  LossScale* scale;
  bool inverse;

  HOST_DEVICE void operator()(std::int64_t pack) const { table.Visit(pack, *this); }

  // At the least factor, the fault is not the factor's. The update then goes ahead and shows it, as it would in fp32.
  template <int N>
  HOST_DEVICE void Run(const ParameterEntry& entry, std::int64_t offset) const {
    const auto before = Load<N>(entry.gradient + offset);
    const float factor = scale->Factor(inverse);
    Store(entry.gradient + offset, MakeLanes<N>([&](int j) { return factor * before[j]; }));
    bool is_finite = true;
    for (int j = 0; j < N; ++j) is_finite = is_finite && fabsf(before[j]) < INFINITY;
    if (!is_finite && scale->factor > LossScale::kLeast) scale->overflowed = 1;
  }
};

// Halves the factor after an overflow, and doubles it after many steps without one. It runs over one index.
struct AdjustLossScale {
  const PassStatus* status;
  LossScale* scale;

  HOST_DEVICE void operator()(std::int64_t /*index*/) const {
    const LossScale before = *scale;
    if (!status->healthy()) {
      *scale = {before.factor, before.good_steps};
    } else if (before.overflowed != 0) {
      *scale = {before.factor / 2};
    } else if (before.good_steps + 1 >= LossScale::kStepsToDouble) {
      *scale = {Min(2 * before.factor, LossScale::kMost)};
    } else {
      ++scale->good_steps;
    }
  }
};

}  // namespace framework
