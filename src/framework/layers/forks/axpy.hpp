// The kernels of Axpy. They run over the planes of x, each of which has one value of a.
#pragma once

#include <cstdint>

#include "framework/kit/domains.hpp"
#include "framework/kit/lanes.hpp"

namespace framework {

// What both kernels read: a, x, and either y or the top's gradient.
template <class T>
struct AxpyInputs {
  const T* a;
  const T* x;
  const T* other;

  template <int N>
  struct Loaded {
    Pack<T, N> x;
    Pack<T, N> other;
  };

  template <int N>
  HOST_DEVICE Lanes<N> Constants(const LaneChannels<N>& plane) const {
    return MakeLanes<N>([&](int j) { return LoadOne(a + plane[j]); });
  }
  template <int N>
  HOST_DEVICE Loaded<N> Inputs(std::int64_t i) const {
    return {Load<N>(x + i), Load<N>(other + i)};
  }
};

// Runs over Channels.
template <class T>
struct Axpy : AxpyInputs<T> {
  T* out;

  template <int N, class Loaded>
  HOST_DEVICE void Run(const Lanes<N>& gate, const Loaded& in, std::int64_t i) const {
    Store(out + i, MakeLanes<N>([&](int j) { return gate[j] * in.x[j] + in.other[j]; }));
  }
};

// Runs over ChannelSums. Each of the gradients may be null.
template <class T>
struct AxpyGradients : AxpyInputs<T> {
  T* da;
  T* dx;
  T* dy;

  template <int N, class Loaded>
  HOST_DEVICE void Add(const Lanes<N>& gate, const Loaded& in, std::int64_t i, Sums<N>& sums) const {
    UNROLL
    for (int j = 0; j < N; ++j) sums.first[j] += in.other[j] * in.x[j];
    if (dx != nullptr) Store(dx + i, MakeLanes<N>([&](int j) { return gate[j] * in.other[j]; }));
    if (dy != nullptr) Store(dy + i, in.other);
  }
  HOST_DEVICE void Finish(std::int64_t plane, double sum, double /*unused*/) const {
    if (da != nullptr) StoreOne(da + plane, static_cast<float>(sum));
  }
};

}  // namespace framework
