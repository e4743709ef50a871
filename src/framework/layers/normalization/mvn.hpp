// The kernels of MVN. They see the bottom as a matrix, and each of its rows as a channel.
#pragma once

#include <cmath>
#include <cstdint>

#include "framework/kit/arithmetic.hpp"
#include "framework/kit/domains.hpp"

namespace framework {

struct MvnRow {
  float mean;
  float deviation;
  float scale;  // The factor that multiplies x - mean.
  // The backward pass sets these two, and then dx = scale (dy - mean_gradient - projection y).
  float mean_gradient;
  float projection;
};

template <int N>
struct MvnLanes {
  MvnRow row[N];
};

struct MvnRows {
  MvnRow* rows;
  double length;
  bool normalize_variance;
  float eps;

  template <int N>
  HOST_DEVICE MvnLanes<N> Constants(const LaneChannels<N>& row) const {
    MvnLanes<N> lanes;
    UNROLL
    for (int j = 0; j < N; ++j) lanes.row[j] = rows[row[j]];
    return lanes;
  }
};

// Runs over ChannelSums, twice. The second run sums the distances from the first run's mean, which keeps a large mean
// from swamping a small variance.
struct MvnMoments : MvnRows {
  const float* x;
  bool centred;

  template <int N>
  HOST_DEVICE Lanes<N> Constants(const LaneChannels<N>& row) const {
    return MakeLanes<N>([&](int j) { return Centre(row[j]); });
  }
  template <int N>
  HOST_DEVICE Pack<float, N> Inputs(std::int64_t i) const {
    return Load<N>(x + i);
  }
  template <int N>
  HOST_DEVICE void Add(const Lanes<N>& centre, const Pack<float, N>& input, std::int64_t /*i*/, Sums<N>& sums) const {
    UNROLL
    for (int j = 0; j < N; ++j) {
      const float distance = input[j] - centre[j];
      sums.first[j] += distance;
      sums.second[j] += distance * distance;
    }
  }
  HOST_DEVICE void Finish(std::int64_t row, double sum, double squares) const {
    const double shift = sum / length;
    const float deviation = sqrtf(static_cast<float>(Max(squares / length - shift * shift, 0.0)));
    rows[row] = {static_cast<float>(Centre(row) + shift), deviation, normalize_variance ? 1 / (deviation + eps) : 1, 0,
                 0};
  }

  HOST_DEVICE float Centre(std::int64_t row) const { return centred ? rows[row].mean : 0; }
};

// Runs over Channels. `y` may be the same array as `x`.
struct Mvn : MvnRows {
  const float* x;
  float* y;

  template <int N>
  HOST_DEVICE Pack<float, N> Inputs(std::int64_t i) const {
    return Load<N>(x + i);
  }
  template <int N>
  HOST_DEVICE void Run(const MvnLanes<N>& lanes, const Pack<float, N>& input, std::int64_t i) const {
    Store(y + i, MakeLanes<N>([&](int j) { return (input[j] - lanes.row[j].mean) * lanes.row[j].scale; }));
  }
};

// Supplies dy and dy y to Total. `y` is null unless the variance is normalised.
struct MvnGradientTerms : MvnRows {
  const float* dy;
  const float* y;

  HOST_DEVICE Term At(std::int64_t i) const { return {dy[i], y != nullptr ? dy[i] * y[i] : 0}; }
  HOST_DEVICE void Finish(std::int64_t index, double dy_sum, double dy_y) const {
    MvnRow& row = rows[index];
    row.mean_gradient = static_cast<float>(dy_sum / length);
    row.projection = row.deviation > 0 ? static_cast<float>(dy_y / length) * (1 + eps / row.deviation) : 0;
  }
};

// Runs over Channels. `dx` may be the same array as `dy`.
struct MvnGradient : MvnRows {
  const float* dy;
  const float* y;
  float* dx;

  template <int N>
  struct Loaded {
    Pack<float, N> dy;
    Pack<float, N> y;
  };

  template <int N>
  HOST_DEVICE Loaded<N> Inputs(std::int64_t i) const {
    return {Load<N>(dy + i), LoadIfPresent<N>(y, i)};
  }
  template <int N>
  HOST_DEVICE void Run(const MvnLanes<N>& lanes, const Loaded<N>& in, std::int64_t i) const {
    Store(dx + i, MakeLanes<N>([&](int j) {
            const MvnRow& row = lanes.row[j];
            return row.scale * (in.dy[j] - row.mean_gradient - row.projection * in.y[j]);
          }));
  }
};

}  // namespace framework
