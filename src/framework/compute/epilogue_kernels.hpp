// The kernels of compute/epilogue.hpp.
#pragma once

#include <cstdint>

#include "framework/kit/activation.hpp"
#include "framework/kit/arithmetic.hpp"

namespace framework {

// Applies the epilogue over Channels. `bias` and `residual` may be null, and `y` may be `x`.
template <class T, class Function>
struct ApplyEpilogue {
  const T* x;
  const float* bias;
  const T* residual;
  Function function;
  bool residual_comes_last;
  T* y;

  template <int N>
  struct Loaded {
    Pack<T, N> x;
    Pack<T, N> residual;
  };

  template <int N>
  HOST_DEVICE Lanes<N> Constants(const LaneChannels<N>& channel) const {
    return MakeLanes<N>([&](int j) { return bias != nullptr ? bias[channel[j]] : 0; });
  }
  template <int N>
  HOST_DEVICE Loaded<N> Inputs(std::int64_t i) const {
    return {Load<N>(x + i), LoadIfPresent<N>(residual, i)};
  }
  template <int N>
  HOST_DEVICE void Run(const Lanes<N>& shift, const Loaded<N>& in, std::int64_t i) const {
    Finish(MakeLanes<N>([&](int j) { return in.x[j] + shift[j]; }), in.residual, i);
  }
  // Does all but the bias, for sums that a kernel has in its registers.
  template <int N>
  HOST_DEVICE void Finish(Lanes<N> sum, const Pack<T, N>& addend, std::int64_t i) const {
    if (!residual_comes_last) AddIfPresent(residual, addend, sum);
    sum = ValuesOf(function, sum);
    if (residual_comes_last) AddIfPresent(residual, addend, sum);
    Store(y + i, sum);
  }
};

// Computes g, the gradient before the activation, and its sums over ChannelSums. Every pointer but `dy` may be null.
template <class T, class Function>
struct EpilogueGradient : WithoutConstants {
  const T* seen;
  const T* dy;
  const T* second_dy;
  Function function;
  T* g;
  float* bias_gradient;
  float* g_sums;

  template <int N>
  struct Loaded {
    Pack<T, N> seen;
    Pack<T, N> dy;
    Pack<T, N> second_dy;
  };

  template <int N>
  HOST_DEVICE Loaded<N> Inputs(std::int64_t i) const {
    return {LoadIfPresent<N>(seen, i), Load<N>(dy + i), LoadIfPresent<N>(second_dy, i)};
  }
  template <int N>
  HOST_DEVICE void Add(None /*constants*/, const Loaded<N>& in, std::int64_t i, Sums<N>& sums) const {
    const Lanes<N> derivative = DerivativesOf(function, MakeLanes<N>([&](int j) { return in.seen[j]; }));
    Lanes<N> gradient = MakeLanes<N>([&](int j) { return in.dy[j]; });
    AddIfPresent(second_dy, in.second_dy, gradient);
    UNROLL
    for (int j = 0; j < N; ++j) sums.first[j] += gradient[j] *= derivative[j];
    if (g != nullptr) Store(g + i, gradient);
  }
  HOST_DEVICE void Finish(std::int64_t channel, double sum, double /*unused*/) const {
    if (bias_gradient != nullptr) bias_gradient[channel] += static_cast<float>(sum);
    if (g_sums != nullptr) g_sums[channel] = static_cast<float>(sum);
  }
};

}  // namespace framework
