// The kernel of ArgMax. The later element wins a tie, and NaN counts as infinity.
#pragma once

#include <cmath>
#include <cstdint>

#include "framework/kit/domains.hpp"

namespace framework {

// Runs over Lines. Each round finds the largest element that ranks below the previous round's, so nothing has to be
// sorted or stored.
struct FindTopK {
  static constexpr std::int64_t kLongestLine = 1 << 24;  // Indices are fp32, which holds integers exactly up to 2^24.

  const float* x;
  std::int64_t top_k;
  std::int64_t outer_stride;  // The distance between the results of consecutive outer indices.
  float* indices;             // Either this or `values` may be null.
  float* values;

  struct Entry {
    float value;
    float index;

    HOST_DEVICE bool operator<(const Entry& other) const {
      return value < other.value || (value == other.value && index < other.index);
    }
  };

  template <class Team>
  HOST_DEVICE void operator()(Team team, const Line& line) const {
    std::int64_t outer = line.index;
    const std::int64_t inner = TakeCoordinate(outer, line.stride);
    Entry last{INFINITY, INFINITY};
    for (std::int64_t rank = 0; rank < top_k; ++rank) {
      last = BestBelow(team, line, last);
      if (team.rank() != 0) continue;
      const std::int64_t result = outer * outer_stride + rank * line.stride + inner;
      if (indices != nullptr) indices[result] = last.index;
      if (values != nullptr) values[result] = x[line.At(static_cast<std::int64_t>(last.index))];
    }
  }

  template <class Team>
  HOST_DEVICE Entry BestBelow(Team team, const Line& line, const Entry& limit) const {
    Entry best{-INFINITY, -1};
    for (std::int64_t k = team.rank(); k < line.length; k += team.size()) {
      const float value = x[line.At(k)];
      const Entry entry{std::isnan(value) ? INFINITY : value, static_cast<float>(k)};
      if (best < entry && entry < limit) best = entry;
    }
    const float value = team.Max(best.value);
    return {value, team.Max(best.value == value ? best.index : -1)};
  }
};

}  // namespace framework
