// Kernels that several layers use.
#pragma once

#include <cstdint>

#include "framework/kit/domains.hpp"

namespace framework {

// Sets all Elements to one value.
template <class T>
struct SetAll {
  T* out;
  float value;

  template <int N>
  HOST_DEVICE void Run(std::int64_t i) const {
    Store(out + i, MakeLanes<N>([&](int) { return value; }));
  }
};

// Computes out = a_weight a + b_weight b over Elements. `b` may be null, and `out` may be either input.
template <class T>
struct WeightedSum {
  T* out;
  const T* a;
  float a_weight = 1;
  const T* b = nullptr;
  float b_weight = 1;

  template <int N>
  HOST_DEVICE void Run(std::int64_t i) const {
    const auto x = Load<N>(a + i);
    const auto y = LoadIfPresent<N>(b, i);
    Store(out + i, MakeLanes<N>([&](int j) { return a_weight * x[j] + b_weight * y[j]; }));
  }
};

// Computes the sum of up to kMost arrays over Elements. The unused inputs are null, and `out` may be any input.
template <class T>
struct SumOfArrays {
  static constexpr int kMost = 8;

  T* out;
  const T* inputs[kMost];

  template <int N>
  HOST_DEVICE void Run(std::int64_t i) const {
    Pack<T, N> loaded[kMost];
    UNROLL
    for (int k = 0; k < kMost; ++k) loaded[k] = LoadIfPresent<N>(inputs[k], i);
    Lanes<N> sum{};
    UNROLL
    for (int k = 0; k < kMost; ++k) AddIfPresent(inputs[k], loaded[k], sum);
    Store(out + i, sum);
  }
};

// Computes out = a b over Elements. `out` may be either input.
template <class T>
struct Product {
  T* out;
  const T* a;
  const T* b;

  template <int N>
  HOST_DEVICE void Run(std::int64_t i) const {
    const auto x = Load<N>(a + i);
    const auto y = Load<N>(b + i);
    Store(out + i, MakeLanes<N>([&](int j) { return x[j] * y[j]; }));
  }
};

// Computes y = scale x + shift over Channels, with a scale and a shift for each channel. Either may be null, and `y`
// may be `x`.
template <class T>
struct ScaleAndShift {
  const T* x;
  const float* scale;
  const float* shift;
  T* y;

  template <int N>
  struct Factors {
    Lanes<N> scale;
    Lanes<N> shift;
  };

  template <int N>
  HOST_DEVICE Factors<N> Constants(const LaneChannels<N>& channel) const {
    return {MakeLanes<N>([&](int j) { return scale != nullptr ? scale[channel[j]] : 1; }),
            MakeLanes<N>([&](int j) { return shift != nullptr ? shift[channel[j]] : 0; })};
  }
  template <int N>
  HOST_DEVICE Pack<T, N> Inputs(std::int64_t i) const {
    return Load<N>(x + i);
  }
  template <int N>
  HOST_DEVICE void Run(const Factors<N>& factors, const Pack<T, N>& input, std::int64_t i) const {
    Store(y + i, MakeLanes<N>([&](int j) { return factors.scale[j] * input[j] + factors.shift[j]; }));
  }
};

// A base for kernels over Channels or ChannelSums that need nothing for each channel.
struct WithoutConstants {
  struct None {};

  template <int N>
  HOST_DEVICE None Constants(const LaneChannels<N>& /*channel*/) const {
    return {};
  }
};

// Adds the gradients of ScaleAndShift's parameters to the arrays that are not null, over ChannelSums. Only the scale's
// gradient needs `x`.
template <class T>
struct ScaleAndShiftGradients : WithoutConstants {
  const T* dy;
  const T* x;
  float* scale_gradient;
  float* shift_gradient;

  template <int N>
  struct Loaded {
    Pack<T, N> dy;
    Pack<T, N> x;
  };

  template <int N>
  HOST_DEVICE Loaded<N> Inputs(std::int64_t i) const {
    return {Load<N>(dy + i), LoadIfPresent<N>(x, i)};
  }
  template <int N>
  HOST_DEVICE void Add(None /*constants*/, const Loaded<N>& in, std::int64_t /*i*/, Sums<N>& sums) const {
    UNROLL
    for (int j = 0; j < N; ++j) {
      sums.first[j] += in.dy[j] * in.x[j];
      sums.second[j] += in.dy[j];
    }
  }
  HOST_DEVICE void Finish(std::int64_t channel, double dy_x, double dy_sum) const {
    if (scale_gradient != nullptr) scale_gradient[channel] += static_cast<float>(dy_x);
    if (shift_gradient != nullptr) shift_gradient[channel] += static_cast<float>(dy_sum);
  }
};

// Does what ScaleAndShiftGradients does, and in the same pass computes dx = scale dy. `dx` may be `dy`.
template <class T>
struct ScaleAndShiftBackward : ScaleAndShiftGradients<T> {
  const float* scale;
  T* dx;

  template <int N>
  HOST_DEVICE Lanes<N> Constants(const LaneChannels<N>& channel) const {
    return MakeLanes<N>([&](int j) { return scale[channel[j]]; });
  }
  template <int N, class Loaded>
  HOST_DEVICE void Add(const Lanes<N>& factor, const Loaded& in, std::int64_t i, Sums<N>& sums) const {
    ScaleAndShiftGradients<T>::Add({}, in, i, sums);
    Store(dx + i, MakeLanes<N>([&](int j) { return factor[j] * in.dy[j]; }));
  }
};

// Computes each channel's mean over ChannelSums.
template <class T, class Mean>
struct ChannelMeans : WithoutConstants {
  const T* x;
  double share;  // One over the number of values in a channel.
  Mean* means;

  template <int N>
  HOST_DEVICE Pack<T, N> Inputs(std::int64_t i) const {
    return Load<N>(x + i);
  }
  template <int N>
  HOST_DEVICE void Add(None /*constants*/, const Pack<T, N>& value, std::int64_t /*i*/, Sums<N>& sums) const {
    UNROLL
    for (int j = 0; j < N; ++j) sums.first[j] += value[j];
  }
  HOST_DEVICE void Finish(std::int64_t channel, double sum, double /*unused*/) const {
    StoreOne(means + channel, static_cast<float>(sum * share));
  }
};

// Over ChannelSums, for totals whose terms are not simply an array's elements. `Terms` has
//
//   Term At(int64_t index) const;
//   void Finish(int64_t channel, double first, double second) const;
struct Term {
  float first = 0;
  float second = 0;
};

template <class Terms>
struct Total : WithoutConstants {
  Terms terms;

  template <int N>
  HOST_DEVICE Sums<N> Inputs(std::int64_t i) const {
    Sums<N> loaded;
    for (int j = 0; j < N; ++j) {
      const Term term = terms.At(i + j);
      loaded.first[j] = term.first;
      loaded.second[j] = term.second;
    }
    return loaded;
  }
  template <int N>
  HOST_DEVICE void Add(None /*constants*/, const Sums<N>& loaded, std::int64_t /*i*/, Sums<N>& sums) const {
    for (int j = 0; j < N; ++j) {
      sums.first[j] += loaded.first[j];
      sums.second[j] += loaded.second[j];
    }
  }
  HOST_DEVICE void Finish(std::int64_t channel, double first, double second) const {
    terms.Finish(channel, first, second);
  }
};

}  // namespace framework
