// The kernels of LRN. The forward pass is y = x s^-beta, where s = k + weight (the sum of x^2 over a window around x).
// Windows are symmetric, so an element lies in the windows of exactly its own neighbours, and
//
//   dx = dy s^-beta + x (the sum of the cross terms in its window),
//
// where each neighbour's cross term is -2 weight beta dy x s^(-beta - 1), with that neighbour's dy, x and s. Nothing is
// saved for the backward pass, because computing s again is cheaper than reading it.
#pragma once

#include <cmath>
#include <cstdint>

#include "framework/kit/domains.hpp"

namespace framework {

struct LrnScale {
  float k;
  float weight;
  float beta;

  HOST_DEVICE float Factor(float squares) const { return InversePower(k + weight * squares, beta); }
  // With k = 0, a window of zeros has an infinite factor. Its cross term still has to be 0.
  HOST_DEVICE float CrossTerm(float squares, float dy_x) const {
    const float cross_term = -2 * weight * beta * dy_x * InversePower(k + weight * squares, beta + 1);
    return dy_x == 0 ? 0 : cross_term;
  }

  // Returns base^-exponent to about one part in a million. powf would take several times as long as the memory traffic.
  HOST_DEVICE static float InversePower(float base, float exponent) {
#ifdef __CUDA_ARCH__
    float result;  // This is __powf without its handling of denormal numbers.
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

// The next three kernels take any window and any layout. All of them run over Images.

struct LrnWindow {
  Images images;
  std::int64_t radius;  // The number of neighbours on each side.
  bool across_channels;

  // Returns the sum of term(element) over the window of each lane. The first lane is at position `p` and index `i`.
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

  HOST_DEVICE std::int64_t Before(std::int64_t position) const { return Min(radius, position); }
  HOST_DEVICE std::int64_t After(std::int64_t position, std::int64_t size) const {
    return Min(radius, size - 1 - position);
  }
};

template <class T>
struct Lrn {
  LrnWindow window;
  LrnScale scale;
  const T* x;
  T* y;

  template <int N>
  HOST_DEVICE void Run(const Position& p, std::int64_t i) const {
    const Lanes<N> squares = window.Squares<N>(x, p, i);
    const auto own = Load<N>(x + i);
    Store(y + i, MakeLanes<N>([&](int j) { return own[j] * scale.Factor(squares[j]); }));
  }
};

template <class T>
struct LrnCrossTerms {
  LrnWindow window;
  LrnScale scale;
  const T* x;
  const T* dy;
  float* cross_terms;

  template <int N>
  HOST_DEVICE void Run(const Position& p, std::int64_t i) const {
    const Lanes<N> squares = window.Squares<N>(x, p, i);
    const auto own = Load<N>(x + i);
    const auto gradient = Load<N>(dy + i);
    Store(cross_terms + i, MakeLanes<N>([&](int j) { return scale.CrossTerm(squares[j], gradient[j] * own[j]); }));
  }
};

template <class T>
struct LrnGradient {
  LrnWindow window;
  LrnScale scale;
  const T* x;
  const T* dy;
  const float* cross_terms;
  T* dx;

  template <int N>
  HOST_DEVICE void Run(const Position& p, std::int64_t i) const {
    const Lanes<N> squares = window.Squares<N>(x, p, i);
    const Lanes<N> cross_term = window.Sum<N>(cross_terms, p, i, [](float value) { return value; });
    const auto own = Load<N>(x + i);
    const auto gradient = Load<N>(dy + i);
    Store(dx + i, MakeLanes<N>([&](int j) { return gradient[j] * scale.Factor(squares[j]) + own[j] * cross_term[j]; }));
  }
};

// The packed kernels need channels that are adjacent in memory, in a multiple of kWide. Each is one pass over Indices,
// in which a thread keeps a pack of channels and the edges of the two packs beside it in registers.

// The backward pass reads twice the radius, which has to stay within the adjacent pack.
inline constexpr int kLargestPackedRadius = kWide / 2;

template <int kRadius>
struct PackedWindow {
  static_assert(kRadius <= kLargestPackedRadius);

  std::int64_t packs;  // The number of packs in a pixel.

  // Loads a pack with kMargin more channels on each side. Channels beyond the pixel's first and last are zeros.
  template <int kMargin, class T>
  HOST_DEVICE Lanes<kWide + 2 * kMargin> LoadAround(const T* array, std::int64_t pack) const {
    const T* address = array + pack * kWide;
    const std::int64_t position = TakeCoordinate(pack, packs);
    const auto before = position > 0 ? Load<kWide>(address - kWide) : Pack<T, kWide>{};
    const auto own = Load<kWide>(address);
    const auto after = position + 1 < packs ? Load<kWide>(address + kWide) : Pack<T, kWide>{};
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

  // Returns the sum over each lane's window. The result has a margin that is kRadius narrower on each side.
  template <int N>
  HOST_DEVICE Lanes<N - 2 * kRadius> Sum(const Lanes<N>& terms) const {
    return MakeLanes<N - 2 * kRadius>([&](int j) {
      float sum = terms[j + kRadius];
      UNROLL
      for (int d = 1; d <= kRadius; ++d) sum += terms[j + kRadius - d] + terms[j + kRadius + d];
      return sum;
    });
  }
  template <int N>
  HOST_DEVICE Lanes<N - 2 * kRadius> Squares(const Lanes<N>& x) const {
    return Sum(MakeLanes<N>([&](int j) { return x[j] * x[j]; }));
  }
};

template <class T, int kRadius>
struct PackedLrn {
  PackedWindow<kRadius> window;
  LrnScale scale;
  const T* x;
  T* y;

  HOST_DEVICE void operator()(std::int64_t pack) const {
    const auto in = window.template LoadAround<kRadius>(x, pack);
    const auto squares = window.Squares(in);
    Store(y + pack * kWide, MakeLanes<kWide>([&](int j) { return in[j + kRadius] * scale.Factor(squares[j]); }));
  }
};

template <class T, int kRadius>
struct PackedLrnGradient {
  PackedWindow<kRadius> window;
  LrnScale scale;
  const T* x;
  const T* dy;
  T* dx;

  HOST_DEVICE void operator()(std::int64_t pack) const {
    const auto in = window.template LoadAround<2 * kRadius>(x, pack);
    const auto gradient = window.template LoadAround<kRadius>(dy, pack);
    const auto squares = window.Squares(in);
    const auto cross_term = window.Sum(MakeLanes<kWide + 2 * kRadius>(
        [&](int j) { return scale.CrossTerm(squares[j], gradient[j] * in[j + kRadius]); }));
    Store(dx + pack * kWide, MakeLanes<kWide>([&](int j) {
            return gradient[j + kRadius] * scale.Factor(squares[j + kRadius]) + in[j + 2 * kRadius] * cross_term[j];
          }));
  }
};

}  // namespace framework
