#include "framework/core/convert.hpp"

#include <algorithm>
#include <cstdint>
#include <type_traits>

#include "framework/kit/cpu/threads.hpp"
#include "framework/kit/lanes.hpp"

namespace framework {
namespace {

template <class From, class To>
void CopyElement(const From& from, To& to) {
  if constexpr (std::is_same_v<From, To>) {
    to = from;
  } else {
    StoreOne(&to, LoadOne(&from));
  }
}

// It works piece by piece, so that both the rows read and the rows written stay in the cache.
template <class From, class To>
void Transpose(std::int64_t matrices, std::int64_t rows, std::int64_t columns, const From* from, To* to) {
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
    const From* in = from + piece * rows * columns;
    To* out = to + piece * rows * columns;
    if (rows == 3) {  // A constant count of colours lets the compiler shuffle whole vectors.
      for (std::int64_t column = left; column < right; ++column) {
        for (int row = 0; row < 3; ++row) CopyElement(in[row * columns + column], out[column * 3 + row]);
      }
      return;
    }
    if (rows < kSide) {  // With few rows, the long loop goes inside.
      for (std::int64_t row = top; row < bottom; ++row) {
        for (std::int64_t column = left; column < right; ++column)
          CopyElement(in[row * columns + column], out[column * rows + row]);
      }
      return;
    }
    for (std::int64_t column = left; column < right; ++column) {
      for (std::int64_t row = top; row < bottom; ++row)
        CopyElement(in[row * columns + column], out[column * rows + row]);
    }
  });
}

template <class From, class To>
void Convert(const Extent& extent, const From* from, Layout from_layout, To* to, Layout to_layout) {
  if (from_layout == to_layout || extent.channels == 1 || extent.inner == 1) {
    ParallelFor(extent.count(), 1, [=](std::int64_t i) { CopyElement(from[i], to[i]); });
  } else if (from_layout == Layout::kPlain) {
    Transpose(extent.outer, extent.channels, extent.inner, from, to);
  } else {
    Transpose(extent.outer, extent.inner, extent.channels, from, to);
  }
}

}  // namespace

void ConvertOnHost(const Extent& extent, const void* from, Format from_format, void* to, Format to_format) {
  if (extent.count() == 0) return;
  WithType(from_format.type, [&]<class From>() {
    WithType(to_format.type, [&]<class To>() {
      Convert(extent, static_cast<const From*>(from), from_format.layout, static_cast<To*>(to), to_format.layout);
    });
  });
}

}  // namespace framework
