// The kernels of Reduction, which see the bottom as a matrix and sum each of its rows.
#pragma once

#include <cmath>
#include <cstdint>

#include "framework/kit/arithmetic.hpp"
#include "framework/kit/domains.hpp"
#include "framework/kit/math.hpp"

namespace framework {

enum class Summand : std::uint8_t { kValue, kMagnitude, kSquare };

// Supplies the terms of each row's sum to Total.
struct ReductionTerms {
  Summand summand;
  float factor;
  const float* x;
  float* y;

  HOST_DEVICE Term At(std::int64_t i) const {
    return {summand == Summand::kValue ? x[i] : summand == Summand::kMagnitude ? fabsf(x[i]) : x[i] * x[i]};
  }
  HOST_DEVICE void Finish(std::int64_t row, double sum, double /*unused*/) const {
    y[row] = static_cast<float>(factor * sum);
  }
};

// Runs over Channels, with a channel for each row. `x` is null for a plain sum.
struct ReductionGradient {
  Summand summand;
  float factor;
  const float* x;
  const float* dy;
  float* dx;

  HOST_DEVICE float Derivative(float value) const {
    return summand == Summand::kValue ? 1 : summand == Summand::kMagnitude ? Sign(value) : 2 * value;
  }

  template <int N>
  HOST_DEVICE Lanes<N> Constants(const LaneChannels<N>& row) const {
    return MakeLanes<N>([&](int j) { return factor * dy[row[j]]; });
  }
  template <int N>
  HOST_DEVICE Pack<float, N> Inputs(std::int64_t i) const {
    return LoadIfPresent<N>(x, i);
  }
  template <int N>
  HOST_DEVICE void Run(const Lanes<N>& gradient, const Pack<float, N>& input, std::int64_t i) const {
    Store(dx + i, MakeLanes<N>([&](int j) { return gradient[j] * Derivative(input[j]); }));
  }
};

}  // namespace framework
