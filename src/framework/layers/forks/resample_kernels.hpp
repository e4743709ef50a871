// The kernel that resizes feature maps. It treats rows and columns separately. A Rule
// describes one axis, and says how much each old position contributes to each new position:
//
//   Span Sources(int position) const;           // The old positions that may contribute to a new one.
//   Span Targets(int old) const;                // The new positions that an old one may contribute to.
//   float Weight(int position, int old) const;  // The size of that contribution.
#pragma once

#include <cstdint>

#include "framework/kit/domains.hpp"

namespace framework {

// A range of positions along one axis, without `end`.
struct Span {
  int first;
  int end;
};

// Runs over the Images of `out`. In the backward pass, `in` is the top's gradient and `out` is the bottom's.
template <class T, class Rule>
struct ResampleMaps {
  Rule rows;
  Rule columns;
  bool backward;
  Images in_images;
  const T* in;
  T* out;

  HOST_DEVICE Span InputsOf(const Rule& rule, int own) const {
    return backward ? rule.Targets(own) : rule.Sources(own);
  }
  HOST_DEVICE float Weight(const Rule& rule, int own, int other) const {
    return backward ? rule.Weight(other, own) : rule.Weight(own, other);
  }

  template <int N>
  HOST_DEVICE void Run(const Position& at, std::int64_t index) const {
    const T* plane = in + in_images.PlaneStart(at.image, at.channel);
    const Span down = InputsOf(rows, at.row);
    const Span across = InputsOf(columns, at.column);
    Lanes<N> sum{};
    for (int row = down.first; row < down.end; ++row) {
      for (int column = across.first; column < across.end; ++column) {
        const float weight = Weight(rows, at.row, row) * Weight(columns, at.column, column);
        const auto values = Load<N>(plane + (std::int64_t{row} * in_images.width + column) * in_images.pixel_stride());
        UNROLL
        for (int j = 0; j < N; ++j) sum[j] += weight * values[j];
      }
    }
    Store(out + index, sum);
  }
};

}  // namespace framework
