// The kernels of a layer that applies one function to every element. A function is a struct with
//
//   Reads backward_reads() const;      // kBottom, kTop or kNothing; may be static.
//   float Value(float x) const;
//   float Slope(float seen) const;     // `seen` is x, y or 0, as backward_reads() says.
#pragma once

#include <cstdint>

#include "framework/core/lanes.hpp"
#include "framework/traits.hpp"

namespace framework {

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

template <class T, class Function>
struct ApplySlope {
  Function function;
  const T* seen;
  const T* dy;
  T* dx;

  template <int N>
  HOST_DEVICE void Run(std::int64_t i) const {
    const auto at = LoadIfPresent<N>(seen, i);
    const auto gradient = Load<N>(dy + i);
    Store(dx + i, MakeLanes<N>([&](int j) { return gradient[j] * function.Slope(at[j]); }));
  }
};

}  // namespace framework

// In a .cu file that includes gpu/loops.cuh.
#define INSTANTIATE_ELEMENTWISE(Function)                      \
  INSTANTIATE_TYPED_KERNEL(Elements, ApplyFunction, Function); \
  INSTANTIATE_TYPED_KERNEL(Elements, ApplySlope, Function)
