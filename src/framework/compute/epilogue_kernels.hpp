// The kernels of compute/epilogue.hpp.
#pragma once

#include <cstdint>

#include "framework/compute/arithmetic.hpp"

namespace framework {

// Over Channels. `bias` and `residual` may be null.
template <class T>
struct ApplyEpilogue {
  const float* bias;
  const T* residual;
  float negative_slope;  // 1 without a ReLU.
  T* y;

  template <int N>
  struct Loaded {
    Pack<T, N> y;
    Pack<T, N> residual;
  };

  template <int N>
  HOST_DEVICE Lanes<N> Constants(std::int64_t channel) const {
    return MakeLanes<N>([&](int j) { return bias != nullptr ? bias[channel + j] : 0; });
  }
  template <int N>
  HOST_DEVICE Loaded<N> Inputs(std::int64_t i) const {
    return {Load<N>(y + i), LoadIfPresent<N>(residual, i)};
  }
  template <int N>
  HOST_DEVICE void Run(const Lanes<N>& shift, const Loaded<N>& in, std::int64_t i) const {
    Store(y + i, MakeLanes<N>([&](int j) {
            const float value = in.y[j] + shift[j] + in.residual[j];
            return value > 0 ? value : value * negative_slope + 0.F;  // Adding 0 turns -0 into 0.
          }));
  }
};

// Over ChannelSums. `bias_gradient` may be null.
template <class T>
struct RectifyGradient : WithoutConstants {
  const T* y;
  T* dy;
  float negative_slope;
  float* bias_gradient;

  template <int N>
  struct Loaded {
    Pack<T, N> y;
    Pack<T, N> dy;
  };

  template <int N>
  HOST_DEVICE Loaded<N> Inputs(std::int64_t i) const {
    return {Load<N>(y + i), Load<N>(dy + i)};
  }
  template <int N>
  HOST_DEVICE void Add(None /*constants*/, const Loaded<N>& in, std::int64_t i, Sums<N>& sums) const {
    const Lanes<N> g = MakeLanes<N>([&](int j) { return in.dy[j] * (in.y[j] > 0 ? 1 : negative_slope); });
    Store(dy + i, g);
    UNROLL
    for (int j = 0; j < N; ++j) sums.first[j] += g[j];
  }
  HOST_DEVICE void Finish(std::int64_t channel, double sum, double /*unused*/) const {
    if (bias_gradient != nullptr) bias_gradient[channel] += static_cast<float>(sum);
  }
};

}  // namespace framework
