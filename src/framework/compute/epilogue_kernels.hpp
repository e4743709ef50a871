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
  T* y;

  template <int N>
  struct Loaded {
    Pack<T, N> x;
    Pack<T, N> residual;
  };

  template <int N>
  HOST_DEVICE Lanes<N> Constants(std::int64_t channel) const {
    return MakeLanes<N>([&](int j) { return bias != nullptr ? bias[channel + j] : 0; });
  }
  template <int N>
  HOST_DEVICE Loaded<N> Inputs(std::int64_t i) const {
    return {Load<N>(x + i), LoadIfPresent<N>(residual, i)};
  }
  template <int N>
  HOST_DEVICE void Run(const Lanes<N>& shift, const Loaded<N>& in, std::int64_t i) const {
    Store(y + i, ValuesOf(function, MakeLanes<N>([&](int j) { return in.x[j] + shift[j] + in.residual[j]; })));
  }
};

// Computes the epilogue's gradients over ChannelSums. `seen` and `bias_gradient` may be null.
template <class T, class Function>
struct EpilogueGradient : WithoutConstants {
  const T* seen;
  T* dy;
  Function function;
  float* bias_gradient;

  template <int N>
  struct Loaded {
    Pack<T, N> seen;
    Pack<T, N> dy;
  };

  template <int N>
  HOST_DEVICE Loaded<N> Inputs(std::int64_t i) const {
    return {LoadIfPresent<N>(seen, i), Load<N>(dy + i)};
  }
  template <int N>
  HOST_DEVICE void Add(None /*constants*/, const Loaded<N>& in, std::int64_t i, Sums<N>& sums) const {
    const Lanes<N> derivative = DerivativesOf(function, MakeLanes<N>([&](int j) { return in.seen[j]; }));
    const Lanes<N> g = MakeLanes<N>([&](int j) { return in.dy[j] * derivative[j]; });
    Store(dy + i, g);
    UNROLL
    for (int j = 0; j < N; ++j) sums.first[j] += g[j];
  }
  HOST_DEVICE void Finish(std::int64_t channel, double sum, double /*unused*/) const {
    if (bias_gradient != nullptr) bias_gradient[channel] += static_cast<float>(sum);
  }
};

}  // namespace framework
