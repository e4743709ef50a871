// Resizing feature maps. A rule for one axis says how much each old place adds to each new one:
//
//   Span Sources(int place) const;  // The old places that a new one may draw on,
//   Span Targets(int old) const;    // and the reverse.
//   float Weight(int place, int old) const;
#pragma once

#include <cmath>
#include <cstdint>

#include "framework/kit/domains.hpp"
#include "framework/kit/status.hpp"

namespace framework {

struct Span {
  int first;
  int end;
};

// A new place repeats the old one at floor(place * old_steps / new_steps).
struct NearestRule {
  std::int64_t old_steps;
  std::int64_t new_steps;
  int new_size;

  HOST_DEVICE Span Sources(int place) const {
    std::int64_t old = place * old_steps;
    TakeCoordinate(old, new_steps);
    return {static_cast<int>(old), static_cast<int>(old) + 1};
  }
  HOST_DEVICE Span Targets(int old) const { return {FirstFrom(old), FirstFrom(old + 1)}; }
  HOST_DEVICE static float Weight(int /*place*/, int /*old*/) { return 1; }

  HOST_DEVICE int FirstFrom(int old) const {
    std::int64_t place = old * new_steps + old_steps - 1;
    TakeCoordinate(place, old_steps);
    return static_cast<int>(Min<std::int64_t>(place, new_size));
  }
};

// Linear between `old_size` places from `skipped` on, with the first and the last of both sizes lined up.
struct LinearRule {
  int skipped;
  int old_size;
  int new_size;
  float step;

  static LinearRule Between(int skipped, int old_size, int new_size) {
    const float step = new_size > 1 ? static_cast<float>(old_size - 1) / static_cast<float>(new_size - 1) : 0;
    return {skipped, old_size, new_size, step};
  }

  HOST_DEVICE float Position(int place) const {
    return Min(step * static_cast<float>(place), static_cast<float>(old_size - 1));
  }
  HOST_DEVICE Span Sources(int place) const {
    const auto near = static_cast<int>(Position(place));
    return {skipped + near, skipped + Min(near + 2, old_size)};
  }
  HOST_DEVICE Span Targets(int old) const {
    const auto position = static_cast<float>(old - skipped);
    if (old < skipped || old >= skipped + old_size) return {0, 0};
    if (step == 0) return {0, new_size};
    return {static_cast<int>(Max((position - 1) / step, 0.F)),
            static_cast<int>(Min((position + 1) / step + 1, static_cast<float>(new_size)))};
  }
  HOST_DEVICE float Weight(int place, int old) const {
    return Max(1 - fabsf(Position(place) - static_cast<float>(old - skipped)), 0.F);
  }
};

// Over the Images of `out`. Backward, `in` is the top's gradient and `out` the bottom's.
template <class T, class Rule>
struct ResampleMaps {
  Rule rows;
  Rule columns;
  bool backward;
  Images in_images;
  const T* in;
  T* out;

  HOST_DEVICE Span Reach(const Rule& rule, int own) const { return backward ? rule.Targets(own) : rule.Sources(own); }
  HOST_DEVICE float Weight(const Rule& rule, int own, int other) const {
    return backward ? rule.Weight(other, own) : rule.Weight(own, other);
  }

  template <int N>
  HOST_DEVICE void Run(const Position& at, std::int64_t index) const {
    const T* plane = in + in_images.PlaneStart(at.image, at.channel);
    const Span down = Reach(rows, at.row);
    const Span across = Reach(columns, at.column);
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

// Over Lines, one for each plane of the small array: moves each value to its place in the large one, or backward from
// there. Where two name the same place, the CPU keeps the later and the GPU either.
struct Unpool {
  const float* places;
  IndexGuard guard;  // Its limit is the size of a large plane.
  bool backward;
  const float* in;
  float* out;

  template <class Team>
  HOST_DEVICE void operator()(Team team, const Line& line) const {
    for (std::int64_t k = team.rank(); k < line.length; k += team.size()) {
      const std::int64_t small = line.At(k);
      const std::int64_t place = guard.Admit(places[small], small);
      const std::int64_t large = line.index * guard.limit + place;
      if (backward) {
        out[small] = place < 0 ? 0 : in[large];
      } else if (place >= 0) {
        out[large] = in[small];
      }
    }
  }
};

}  // namespace framework
