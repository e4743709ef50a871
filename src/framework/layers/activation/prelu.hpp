// The kernels of PReLU.
#pragma once

#include <cstdint>

#include "framework/kit/activations/relu.hpp"
#include "framework/kit/domains.hpp"

namespace framework {

struct PreluSlopes {
  const float* slopes;
  bool shared;

  template <int N>
  HOST_DEVICE Lanes<N> Constants(const LaneChannels<N>& channel) const {
    return MakeLanes<N>([&](int j) { return slopes[shared ? 0 : channel[j]]; });
  }
};

// Runs over Channels. `y` may be the same array as `x`.
template <class T>
struct Prelu : PreluSlopes {
  const T* x;
  T* y;

  template <int N>
  HOST_DEVICE Pack<T, N> Inputs(std::int64_t i) const {
    return Load<N>(x + i);
  }
  template <int N>
  HOST_DEVICE void Run(const Lanes<N>& slope, const Pack<T, N>& input, std::int64_t i) const {
    Store(y + i, MakeLanes<N>([&](int j) { return activations::Relu{slope[j]}.Value(input[j]); }));
  }
};

// Runs over ChannelSums, and computes the gradients of x and of the slopes in one pass. `dx` and `by_channel` may each
// be null, and `dx` may be the same array as `dy`.
template <class T>
struct PreluGradients : PreluSlopes {
  const T* x;
  const T* dy;
  T* dx;
  float* by_channel;  // The slopes' gradient is added to this, or overwrites it if the slope is shared.

  template <int N>
  struct Loaded {
    Pack<T, N> x;
    Pack<T, N> dy;
  };

  template <int N>
  HOST_DEVICE Loaded<N> Inputs(std::int64_t i) const {
    return {Load<N>(x + i), Load<N>(dy + i)};
  }
  template <int N>
  HOST_DEVICE void Add(const Lanes<N>& slope, const Loaded<N>& in, std::int64_t i, Sums<N>& sums) const {
    UNROLL
    for (int j = 0; j < N; ++j) sums.first[j] += in.dy[j] * Min(in.x[j], 0.F);
    if (dx != nullptr) {
      Store(dx + i, MakeLanes<N>([&](int j) { return in.dy[j] * activations::Relu{slope[j]}.Derivative(in.x[j]); }));
    }
  }
  HOST_DEVICE void Finish(std::int64_t channel, double sum, double /*unused*/) const {
    if (by_channel != nullptr) by_channel[channel] = (shared ? 0 : by_channel[channel]) + static_cast<float>(sum);
  }
};

}  // namespace framework
