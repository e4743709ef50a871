// The kernel of SegAccuracy.
#pragma once

#include <cstdint>

#include "framework/kit/domains.hpp"

namespace framework {

// Runs over Indices, one for each pixel. The first of equal scores wins.
struct BestClass {
  Lines pixels;
  const float* scores;
  int* classes;

  HOST_DEVICE void operator()(std::int64_t pixel) const {
    const Line line = pixels.LineAt(pixel);
    int best = 0;
    for (int k = 1; k < line.length; ++k) best = scores[line.At(k)] > scores[line.At(best)] ? k : best;
    classes[pixel] = best;
  }
};

}  // namespace framework
