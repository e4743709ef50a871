// The kernels of Embed. The backward pass sorts the lookups by row, and then sums each row's gradients in the order of
// the batch. So it needs no atomics, and gives the same result on every run.
#pragma once

#include <cstdint>

#include "framework/kit/domains.hpp"
#include "framework/kit/status.hpp"

namespace framework {

// Runs over Lines, one for each row of the top.
struct LookUpRows {
  const float* ids;
  IndexGuard guard;
  const float* table;
  float* y;

  template <class Team>
  HOST_DEVICE void operator()(Team team, const Line& line) const {
    const std::int64_t row = guard.Admit(ids[line.index], line.index);
    for (std::int64_t k = team.rank(); k < line.length; k += team.size()) {
      y[line.start + k] = row < 0 ? 0 : table[row * line.length + k];
    }
  }
};

struct Lookup {
  std::int64_t row;  // -1 for an id that is out of range.
  std::int64_t position;

  HOST_DEVICE bool Precedes(const Lookup& other) const {
    return row != other.row ? row < other.row : position < other.position;
  }
};

// Runs over Indices, one for each id.
struct ListLookups {
  const float* ids;
  IndexGuard guard;
  Lookup* lookups;

  HOST_DEVICE void operator()(std::int64_t i) const { lookups[i] = {guard.Admit(ids[i], i), i}; }
};

// Runs over Indices, and does one round of a merge sort, from sorted runs of `run` lookups to runs twice as long. A
// lookup's new position is its rank in its own run plus its rank in the other run.
struct MergeLookups {
  const Lookup* from;
  std::int64_t count;
  std::int64_t run;  // A power of two.
  Lookup* to;

  HOST_DEVICE void operator()(std::int64_t i) const {
    const std::int64_t own = i & ~(run - 1);
    const std::int64_t other = Min(own ^ run, count);
    std::int64_t low = other;
    for (std::int64_t high = Min(other + run, count); low < high;) {
      const std::int64_t middle = (low + high) / 2;
      if (from[middle].Precedes(from[i])) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    to[Min(own, other) + (i - own) + (low - other)] = from[i];
  }
};

// Runs over Indices, `width` for each sorted lookup. The first lookup of a row sums the gradients of all its lookups.
struct AddRowGradients {
  const Lookup* sorted;
  std::int64_t count;
  const float* dy;
  std::int64_t width;
  float* table_gradient;

  HOST_DEVICE void operator()(std::int64_t i) const {
    const std::int64_t column = TakeCoordinate(i, width);
    const std::int64_t row = sorted[i].row;
    if (row < 0 || (i > 0 && sorted[i - 1].row == row)) return;
    float sum = 0;
    for (; i < count && sorted[i].row == row; ++i) sum += dy[sorted[i].position * width + column];
    table_gradient[row * width + column] += sum;
  }
};

}  // namespace framework
