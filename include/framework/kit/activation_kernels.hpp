// The kernels of a layer that applies one function to every element. kit/activation.hpp says what a function is.
#pragma once

#include <cstdint>

#include "framework/kit/lanes.hpp"

namespace framework {

// This kernel runs over Elements.
template <class T, class Function>
struct ApplyFunction {
  Function function;
  const T* x;
  T* y;

  template <int N>
  HOST_DEVICE void Run(std::int64_t i) const {
    const auto in = Load<N>(x + i);
    Store(y + i, MakeLanes<N>([&](int j) { return function.Value(in[j]); }));
  }
};

// This kernel runs over Elements. `seen` is null if the derivative reads nothing.
template <class T, class Function>
struct ApplyDerivative {
  Function function;
  const T* seen;
  const T* dy;
  T* dx;

  template <int N>
  HOST_DEVICE void Run(std::int64_t i) const {
    const auto at = LoadIfPresent<N>(seen, i);
    const auto gradient = Load<N>(dy + i);
    Store(dx + i, MakeLanes<N>([&](int j) { return gradient[j] * function.Derivative(at[j]); }));
  }
};

}  // namespace framework
