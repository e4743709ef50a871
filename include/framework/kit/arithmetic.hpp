// Kernels that several layers use.
#pragma once

#include <cstdint>

#include "framework/kit/domains.hpp"

namespace framework {

// Over Elements.
template <class T>
struct SetAll {
  T* out;
  float value;

  template <int N>
  HOST_DEVICE void Run(std::int64_t i) const {
    Store(out + i, MakeLanes<N>([&](int) { return value; }));
  }
};

// Over Elements: out = a_weight a + b_weight b. `b` may be null, and `out` may be either input.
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

// Over Elements: out = a b. `out` may be either input.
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

// Over Channels: y = scale x + shift, with one of each for a channel. Either may be null, and `y` may be `x`.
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
  HOST_DEVICE Factors<N> Constants(std::int64_t channel) const {
    return {MakeLanes<N>([&](int j) { return scale != nullptr ? scale[channel + j] : 1; }),
            MakeLanes<N>([&](int j) { return shift != nullptr ? shift[channel + j] : 0; })};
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
  HOST_DEVICE None Constants(std::int64_t /*channel*/) const {
    return {};
  }
};

// Over ChannelSums: adds ScaleAndShift's gradients to those that are not null. `x` is needed for the scale's only.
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
