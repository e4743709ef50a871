// The kernels of CentreCrop.
#pragma once

#include <cmath>
#include <cstdint>

#include "framework/kit/domains.hpp"
#include "framework/kit/random.hpp"

namespace framework::darknet {

// Where one image's window lies, and how its colours change.
struct CropWindow {
  float top = 0;
  float left = 0;
  bool mirrored = false;
  float cosine = 1;
  float sine = 0;
  float saturation = 1;
  float exposure = 1;
  float shifts[3] = {};
};

// Runs over Indices, one for each image. The members from `flip` on are the fields of CentreCropParameter.
struct PlaceWindows {
  float spare_rows;
  float spare_columns;
  bool is_random;
  std::uint64_t seed;
  const std::int64_t* pass;
  CropWindow* windows;

  bool flip;
  float angle;
  float saturation;
  float exposure;
  float shift;

  HOST_DEVICE void operator()(std::int64_t image) const {
    CropWindow& window = windows[image];
    window = {spare_rows / 2, spare_columns / 2};
    if (!is_random) return;
    const RandomBlock place = Philox(seed, *pass, 3 * image);
    const RandomBlock levels = Philox(seed, *pass, 3 * image + 1);
    const RandomBlock shifts = Philox(seed, *pass, 3 * image + 2);
    const auto factor = [&](float largest, int draw) {
      const float up = 1 + (largest - 1) * levels.Uniform(draw);
      return levels.Uniform(draw + 1) < 0.5F ? up : 1 / up;
    };
    constexpr float kRadiansPerDegree = 0.017453293F;
    const float turn = (2 * place.Uniform(3) - 1) * angle * kRadiansPerDegree;
    window = {spare_rows * place.Uniform(0),
              spare_columns * place.Uniform(1),
              flip && place.Uniform(2) < 0.5F,
              cosf(turn),
              sinf(turn),
              factor(saturation, 0),
              factor(exposure, 2)};
    for (int c = 0; c < 3; ++c) window.shifts[c] = (shifts.Uniform(c) - 0.5F) * shift;
  }
};

// Runs over the Images of the top, which is plain like the bottom. What lies outside the bottom counts as 0.
struct SampleWindows {
  Images source;
  int width;
  bool adjusts;
  const CropWindow* windows;
  const float* x;
  float* y;

  template <int N>
  HOST_DEVICE void Run(const Position& p, std::int64_t i) const {
    const CropWindow& window = windows[p.image];
    const float centre_y = static_cast<float>(source.height) / 2;
    const float centre_x = static_cast<float>(source.width) / 2;
    const float down = static_cast<float>(p.row) + window.top - centre_y;
    const float across = static_cast<float>(window.mirrored ? width - 1 - p.column : p.column) + window.left - centre_x;
    const float row = window.sine * across + window.cosine * down + centre_y;
    const float column = window.cosine * across - window.sine * down + centre_x;
    Store(y + i, MakeLanes<N>([&](int j) {
            float value = 0;
            for (int corner = 0; corner < 4; ++corner) {
              const float r = floorf(row) + static_cast<float>(corner >> 1);
              const float c = floorf(column) + static_cast<float>(corner & 1);
              const float weight = (1 - fabsf(row - r)) * (1 - fabsf(column - c));
              if (weight > 0)
                value += weight * Adjusted(window, p.image, p.channel + j, static_cast<int>(r), static_cast<int>(c));
            }
            return value;
          }));
  }

  HOST_DEVICE float Adjusted(const CropWindow& window, std::int64_t image, std::int64_t channel, int row,
                             int column) const {
    if (row < 0 || row >= source.height || column < 0 || column >= source.width) return 0;
    const auto at = [&](std::int64_t c) {
      return x[source.PlaneStart(image, c) + std::int64_t{row} * source.width + column];
    };
    float value = at(channel);
    if (source.channels == 3) value += (1 - window.saturation) * (Max(Max(at(0), at(1)), at(2)) - value);
    value *= window.exposure;
    return (adjusts ? 2 * value - 1 : value) + window.shifts[channel % 3];
  }
};

}  // namespace framework::darknet
