// Winograd's F(4 x 4, 3 x 3), after Lavin and Gray, 2016: a tile of 4 x 4 results from 36 products in place of 144.
//
//   y = A' [(G g G') . (B' d B)] A,   and so   dg = G' [(A dy A') . (B' d B)] G
//
// Polynomials are evaluated at 0, +-a, +-b and infinity. With a = 1 / sqrt(2) and b = sqrt(2), the coefficients are
// nearer to 1 than with the usual 1 and 2, and less is lost to rounding.
#pragma once

#include <array>
#include <numbers>

#include "framework/kit/portable.hpp"

namespace framework::cpu::winograd {

inline constexpr int kFilterSide = 3;
inline constexpr int kTileSide = 4;
inline constexpr int kPatchSide = 6;
inline constexpr int kPoints = kPatchSide * kPatchSide;

inline constexpr float kB = std::numbers::sqrt2_v<float>;
inline constexpr float kA = kB / 2;
// A point's weight is one over the product of its distances from the other finite points.
inline constexpr float kWeightOfA = -2.F / 3;
inline constexpr float kWeightOfB = 1.F / 6;

// Each transform works on one line of kFrom values.

struct FromPatch {  // B'
  static constexpr int kFrom = kPatchSide;

  template <class V>
  HOST_DEVICE static std::array<V, kPatchSide> Apply(const V* d) {
    const V even_a = d[4] - 2 * d[2];
    const V odd_a = d[3] - 2 * d[1];
    const V even_b = d[4] - 0.5F * d[2];
    const V odd_b = d[3] - 0.5F * d[1];
    return {d[0] + d[4] - 2.5F * d[2], even_a + kA * odd_a, even_a - kA * odd_a,
            even_b + kB * odd_b,       even_b - kB * odd_b, d[1] + d[5] - 2.5F * d[3]};
  }
};

struct FromFilter {  // G
  static constexpr int kFrom = kFilterSide;

  template <class V>
  HOST_DEVICE static std::array<V, kPatchSide> Apply(const V* g) {
    const V even_a = kWeightOfA * (g[0] + 0.5F * g[2]);
    const V odd_a = kWeightOfA * kA * g[1];
    const V even_b = kWeightOfB * (g[0] + 2 * g[2]);
    const V odd_b = kWeightOfB * kB * g[1];
    return {g[0], even_a + odd_a, even_a - odd_a, even_b + odd_b, even_b - odd_b, g[2]};
  }
};

struct ToFilter {  // G'
  static constexpr int kFrom = kPatchSide;

  template <class V>
  HOST_DEVICE static std::array<V, kFilterSide> Apply(const V* u) {
    const V even_a = kWeightOfA * (u[1] + u[2]);
    const V even_b = kWeightOfB * (u[3] + u[4]);
    return {u[0] + even_a + even_b, kWeightOfA * kA * (u[1] - u[2]) + kWeightOfB * kB * (u[3] - u[4]),
            0.5F * even_a + 2 * even_b + u[5]};
  }
};

struct FromTile {  // A
  static constexpr int kFrom = kTileSide;

  template <class V>
  HOST_DEVICE static std::array<V, kPatchSide> Apply(const V* y) {
    const V even_a = y[0] + 0.5F * y[2];
    const V odd_a = y[1] + 0.5F * y[3];
    const V even_b = y[0] + 2 * y[2];
    const V odd_b = y[1] + 2 * y[3];
    return {y[0], even_a + kA * odd_a, even_a - kA * odd_a, even_b + kB * odd_b, even_b - kB * odd_b, y[3]};
  }
};

struct ToTile {  // A'
  static constexpr int kFrom = kPatchSide;

  template <class V>
  HOST_DEVICE static std::array<V, kTileSide> Apply(const V* m) {
    const V even_a = m[1] + m[2];
    const V odd_a = kA * (m[1] - m[2]);
    const V even_b = m[3] + m[4];
    const V odd_b = kB * (m[3] - m[4]);
    return {m[0] + even_a + even_b, odd_a + odd_b, 0.5F * even_a + 2 * even_b, 0.5F * odd_a + 2 * odd_b + m[5]};
  }
};

// Applies a transform down and then across the square of load(row, column), and calls store(row, column, result).
template <class Line, class Load, class Store>
HOST_DEVICE void TransformSquare(const Load& load, const Store& store) {
  using V = decltype(load(0, 0));
  using Result = decltype(Line::Apply(static_cast<const V*>(nullptr)));
  constexpr int kTo = std::tuple_size_v<Result>;
  V halfway[kTo][Line::kFrom];
  for (int column = 0; column < Line::kFrom; ++column) {
    V line[Line::kFrom];
#pragma GCC unroll 6
    for (int row = 0; row < Line::kFrom; ++row) line[row] = load(row, column);
    const Result down = Line::Apply(line);
#pragma GCC unroll 6
    for (int row = 0; row < kTo; ++row) halfway[row][column] = down[row];
  }
  for (int row = 0; row < kTo; ++row) {
    const Result across = Line::Apply(halfway[row]);
#pragma GCC unroll 6
    for (int column = 0; column < kTo; ++column) store(row, column, across[column]);
  }
}

}  // namespace framework::cpu::winograd
