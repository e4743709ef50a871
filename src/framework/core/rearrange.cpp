#include "framework/core/rearrange.hpp"

#include <algorithm>
#include <cstdint>

#include "framework/core/portable.hpp"
#include "framework/core/threads.hpp"

namespace framework {
namespace {

// Piece by piece, so that both the rows read and the rows written stay in the cache.
void Transpose(std::int64_t matrices, std::int64_t rows, std::int64_t columns, const float* from, float* to) {
  constexpr std::int64_t kSide = 16;
  const std::int64_t height = std::min(rows, kSide);
  const std::int64_t width = kSide * kSide / height;
  const std::int64_t down = CeilDiv(rows, height);
  const std::int64_t across = CeilDiv(columns, width);
  ParallelFor(matrices * down * across, kSide * kSide, [&](std::int64_t piece) {
    const std::int64_t left = TakeCoordinate(piece, across) * width;
    const std::int64_t top = TakeCoordinate(piece, down) * height;
    const std::int64_t right = std::min(left + width, columns);
    const std::int64_t bottom = std::min(top + height, rows);
    const float* in = from + piece * rows * columns;
    float* out = to + piece * rows * columns;
    if (rows < kSide) {  // Such as an image's three colours: the long loop goes inside.
      for (std::int64_t row = top; row < bottom; ++row) {
        for (std::int64_t column = left; column < right; ++column)
          out[column * rows + row] = in[row * columns + column];
      }
      return;
    }
    for (std::int64_t column = left; column < right; ++column) {
      for (std::int64_t row = top; row < bottom; ++row) out[column * rows + row] = in[row * columns + column];
    }
  });
}

}  // namespace

void Rearrange(const Extent& extent, const float* from, Layout from_layout, float* to, Layout to_layout) {
  if (extent.count() == 0) return;
  if (from_layout == to_layout || extent.channels == 1 || extent.inner == 1) {
    ParallelRanges(extent.count(), 1,
                   [&](std::int64_t begin, std::int64_t end) { std::copy(from + begin, from + end, to + begin); });
  } else if (from_layout == Layout::kPlain) {
    Transpose(extent.outer, extent.channels, extent.inner, from, to);
  } else {
    Transpose(extent.outer, extent.inner, extent.channels, from, to);
  }
}

}  // namespace framework
