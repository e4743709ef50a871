// Local response normalisation: y = x s^-beta, where s = k + weight (the sum of x² over a window around x). Krizhevsky
// et al., 2012. Windows are symmetric, so an element lies in the windows of exactly its own neighbours, and
//
//   dx = dy s^-beta + x (the sum over its window of each neighbour's pull, -2 weight beta dy x s^(-beta - 1)).
//
// Nothing is saved for the backward pass: working s out again is cheaper than reading it.
#pragma once

#include <cmath>
#include <cstdint>

#include "framework/kit/domains.hpp"

namespace framework {

struct Damping {
  float k;
  float weight;
  float beta;

  HOST_DEVICE float Factor(float squares) const { return InversePower(k + weight * squares, beta); }
  // With k = 0, a window of zeros has an infinite factor. It still pulls on nothing.
  HOST_DEVICE float Pull(float squares, float dy_x) const {
    const float pull = -2 * weight * beta * dy_x * InversePower(k + weight * squares, beta + 1);
    return dy_x == 0 ? 0 : pull;
  }

  // powf would take several times as long as the memory does. These are right to about one part in a million.
  HOST_DEVICE static float InversePower(float base, float exponent) {
#ifdef __CUDA_ARCH__
    float result;  // __powf, less its care for denormal numbers.
    asm("lg2.approx.ftz.f32 %0, %1;" : "=f"(result) : "f"(base));
    asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(result) : "f"(-exponent * result));
    return result;
#else
    if (exponent != 0.75F && exponent != 1.75F) return powf(base, -exponent);
    const float root = 1 / sqrtf(base);
    return root * sqrtf(root) * (exponent == 0.75F ? 1 : root * root);
#endif
  }
};

// The kernels for any window and layout. All are over Images.

struct LrnWindow {
  Images images;
  std::int64_t half;  // Neighbours on each side.
  bool across_channels;

  // The sum of term(element) over the window of each lane at `p`, whose index is `i`.
  template <int N, class T, class Term>
  HOST_DEVICE Lanes<N> Sum(const T* array, const Position& p, std::int64_t i, const Term& term) const {
    if (across_channels) {
      const std::int64_t stride = images.PlaneStart(0, 1);
      return MakeLanes<N>([&](int j) {
        float sum = 0;
        const std::int64_t last = After(p.channel + j, images.channels);
        for (std::int64_t d = -Before(p.channel + j); d <= last; ++d) sum += term(LoadOne(array + i + j + d * stride));
        return sum;
      });
    }
    Lanes<N> sum{};
    for (std::int64_t down = -Before(p.row); down <= After(p.row, images.height); ++down) {
      for (std::int64_t across = -Before(p.column); across <= After(p.column, images.width); ++across) {
        const auto values = Load<N>(array + i + (down * images.width + across) * images.pixel_stride());
        UNROLL
        for (int j = 0; j < N; ++j) sum[j] += term(values[j]);
      }
    }
    return sum;
  }
  template <int N, class T>
  HOST_DEVICE Lanes<N> Squares(const T* x, const Position& p, std::int64_t i) const {
    return Sum<N>(x, p, i, [](float value) { return value * value; });
  }

  HOST_DEVICE std::int64_t Before(std::int64_t place) const { return Min(half, place); }
  HOST_DEVICE std::int64_t After(std::int64_t place, std::int64_t size) const { return Min(half, size - 1 - place); }
};

template <class T>
struct Lrn {
  LrnWindow window;
  Damping damping;
  const T* x;
  T* y;

  template <int N>
  HOST_DEVICE void Run(const Position& p, std::int64_t i) const {
    const Lanes<N> squares = window.Squares<N>(x, p, i);
    const auto own = Load<N>(x + i);
    Store(y + i, MakeLanes<N>([&](int j) { return own[j] * damping.Factor(squares[j]); }));
  }
};

template <class T>
struct LrnPulls {
  LrnWindow window;
  Damping damping;
  const T* x;
  const T* dy;
  float* pulls;

  template <int N>
  HOST_DEVICE void Run(const Position& p, std::int64_t i) const {
    const Lanes<N> squares = window.Squares<N>(x, p, i);
    const auto own = Load<N>(x + i);
    const auto gradient = Load<N>(dy + i);
    Store(pulls + i, MakeLanes<N>([&](int j) { return damping.Pull(squares[j], gradient[j] * own[j]); }));
  }
};

template <class T>
struct LrnGradient {
  LrnWindow window;
  Damping damping;
  const T* x;
  const T* dy;
  const float* pulls;
  T* dx;

  template <int N>
  HOST_DEVICE void Run(const Position& p, std::int64_t i) const {
    const Lanes<N> squares = window.Squares<N>(x, p, i);
    const Lanes<N> pull = window.Sum<N>(pulls, p, i, [](float value) { return value; });
    const auto own = Load<N>(x + i);
    const auto gradient = Load<N>(dy + i);
    Store(dx + i, MakeLanes<N>([&](int j) { return gradient[j] * damping.Factor(squares[j]) + own[j] * pull[j]; }));
  }
};

// The kernels for channels that are adjacent in memory, in a multiple of kWide. Each is one pass over Indices: a thread
// holds a pack of channels and the edges of the packs beside it in registers. kHalf is `half`.

inline constexpr int kLargestPackedHalf = kWide / 2;  // The neighbours' neighbours have to lie in the next pack.

template <int kHalf>
struct PackedWindow {
  static_assert(kHalf <= kLargestPackedHalf);

  std::int64_t packs;  // In a pixel.

  // The pack, with kMargin more channels on each side: zeros beyond the pixel's own.
  template <int kMargin, class T>
  HOST_DEVICE Lanes<kWide + 2 * kMargin> LoadAround(const T* array, std::int64_t pack) const {
    const T* address = array + pack * kWide;
    const std::int64_t place = TakeCoordinate(pack, packs);
    const auto before = place > 0 ? Load<kWide>(address - kWide) : Pack<T, kWide>{};
    const auto own = Load<kWide>(address);
    const auto after = place + 1 < packs ? Load<kWide>(address + kWide) : Pack<T, kWide>{};
    Lanes<kWide + 2 * kMargin> lanes;
    UNROLL
    for (int j = 0; j < kWide; ++j) lanes[kMargin + j] = own[j];
    UNROLL
    for (int j = 0; j < kMargin; ++j) {
      lanes[j] = before[kWide - kMargin + j];
      lanes[kMargin + kWide + j] = after[j];
    }
    return lanes;
  }

  // The sum over each lane's window, which uses up kHalf of the margin.
  template <int N>
  HOST_DEVICE Lanes<N - 2 * kHalf> Sum(const Lanes<N>& terms) const {
    return MakeLanes<N - 2 * kHalf>([&](int j) {
      float sum = terms[j + kHalf];
      UNROLL
      for (int d = 1; d <= kHalf; ++d) sum += terms[j + kHalf - d] + terms[j + kHalf + d];
      return sum;
    });
  }
  template <int N>
  HOST_DEVICE Lanes<N - 2 * kHalf> Squares(const Lanes<N>& x) const {
    return Sum(MakeLanes<N>([&](int j) { return x[j] * x[j]; }));
  }
};

template <class T, int kHalf>
struct PackedLrn {
  PackedWindow<kHalf> window;
  Damping damping;
  const T* x;
  T* y;

  HOST_DEVICE void operator()(std::int64_t pack) const {
    const auto in = window.template LoadAround<kHalf>(x, pack);
    const auto squares = window.Squares(in);
    Store(y + pack * kWide, MakeLanes<kWide>([&](int j) { return in[j + kHalf] * damping.Factor(squares[j]); }));
  }
};

template <class T, int kHalf>
struct PackedLrnGradient {
  PackedWindow<kHalf> window;
  Damping damping;
  const T* x;
  const T* dy;
  T* dx;

  HOST_DEVICE void operator()(std::int64_t pack) const {
    const auto in = window.template LoadAround<2 * kHalf>(x, pack);
    const auto gradient = window.template LoadAround<kHalf>(dy, pack);
    const auto squares = window.Squares(in);
    const auto pull = window.Sum(
        MakeLanes<kWide + 2 * kHalf>([&](int j) { return damping.Pull(squares[j], gradient[j] * in[j + kHalf]); }));
    Store(dx + pack * kWide, MakeLanes<kWide>([&](int j) {
            return gradient[j + kHalf] * damping.Factor(squares[j + kHalf]) + in[j + 2 * kHalf] * pull[j];
          }));
  }
};

}  // namespace framework
