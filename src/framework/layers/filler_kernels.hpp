// The kernels of the fillers.
#pragma once

#include <cmath>
#include <cstdint>

#include "framework/kit/domains.hpp"
#include "framework/kit/random.hpp"

namespace framework {

// Runs over Indices, four values each. A value is offset + spread r, with r uniform in [0, 1) or standard normal.
struct RandomFill {
  float* out;
  std::int64_t count;
  std::uint64_t seed;
  std::uint64_t stream;
  bool normal;
  float offset;
  float spread;
  float density = 1;  // The probability that a value is kept, rather than set to zero.

  HOST_DEVICE void operator()(std::int64_t block) const {
    const RandomBlock random = Philox(seed, stream, block);
    const RandomBlock keep = density < 1 ? Philox(DeriveSeed(seed, 1), stream, block) : RandomBlock{};
    UNROLL
    for (int j = 0; j < 4; ++j) {
      const float value = offset + spread * (normal ? random.Normal(j) : random.Uniform(j));
      if (block * 4 + j < count) out[block * 4 + j] = keep.Uniform(j) < density ? value : 0;
    }
  }
};

// Runs over Lines, and scales each line to a sum of 1.
struct NormalizeSum {
  float* values;

  template <class Team>
  HOST_DEVICE void operator()(Team team, const Line& line) const {
    float sum = 0;
    for (std::int64_t k = team.rank(); k < line.length; k += team.size()) sum += values[line.At(k)];
    sum = team.Sum(sum);
    for (std::int64_t k = team.rank(); k < line.length; k += team.size()) values[line.At(k)] /= sum;
  }
};

// Runs over Indices, and writes the square filters with which a deconvolution interpolates bilinearly.
struct BilinearFill {
  float* out;
  std::int64_t width;

  HOST_DEVICE float Tent(std::int64_t i) const {
    const auto radius = static_cast<float>(CeilDiv<std::int64_t>(width, 2));
    return 1 - fabsf(static_cast<float>(i) - static_cast<float>(width - 1) / 2) / radius;
  }
  HOST_DEVICE void operator()(std::int64_t i) const { out[i] = Tent(i % width) * Tent(i / width % width); }
};

}  // namespace framework
