// The kernels of LayerNorm. Both run over Lines.
#pragma once

#include <cmath>
#include <cstdint>

#include "framework/kit/domains.hpp"

namespace framework {

template <class T>
struct LayerNorm {
  const T* x;
  T* y;
  float* inverse_deviations;  // One for each line.
  float eps;

  template <class Team>
  HOST_DEVICE void operator()(Team team, const Line& line) const {
    const auto length = static_cast<float>(line.length);
    float sum = 0;
    for (std::int64_t k = team.rank(); k < line.length; k += team.size()) sum += LoadOne(x + line.At(k));
    const float mean = team.Sum(sum) / length;
    float squares = 0;
    for (std::int64_t k = team.rank(); k < line.length; k += team.size()) {
      const float distance = LoadOne(x + line.At(k)) - mean;
      squares += distance * distance;
    }
    const float factor = 1 / sqrtf(team.Sum(squares) / length + eps);
    if (team.rank() == 0) inverse_deviations[line.index] = factor;
    for (std::int64_t k = team.rank(); k < line.length; k += team.size()) {
      StoreOne(y + line.At(k), (LoadOne(x + line.At(k)) - mean) * factor);
    }
  }
};

// Computes dx = (dy - mean(dy) - y mean(dy y)) / deviation.
template <class T>
struct LayerNormGradient {
  const T* y;
  const T* dy;
  const float* inverse_deviations;
  T* dx;

  template <class Team>
  HOST_DEVICE void operator()(Team team, const Line& line) const {
    float sum = 0;
    float dot = 0;
    for (std::int64_t k = team.rank(); k < line.length; k += team.size()) {
      const float gradient = LoadOne(dy + line.At(k));
      sum += gradient;
      dot += gradient * LoadOne(y + line.At(k));
    }
    const float mean = team.Sum(sum) / static_cast<float>(line.length);
    const float projection = team.Sum(dot) / static_cast<float>(line.length);
    const float factor = inverse_deviations[line.index];
    for (std::int64_t k = team.rank(); k < line.length; k += team.size()) {
      const std::int64_t i = line.At(k);
      StoreOne(dx + i, factor * (LoadOne(dy + i) - mean - projection * LoadOne(y + i)));
    }
  }
};

}  // namespace framework
