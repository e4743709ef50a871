// The kernel of Reorg3D and Reorg, which serves both passes.
#pragma once

#include <cstdint>

#include "framework/kit/domains.hpp"

namespace framework::darknet {

// Runs over the Images of `fine`, which have more pixels and fewer channels than the coarse images. Pixel (y stride +
// a, x stride + b) of fine channel c is pixel (y, x) of coarse channel (a stride + b) fine.channels + c.
template <class T>
struct MoveBlocks {
  Images fine;
  int stride;
  bool to_coarse;
  const T* from;
  T* to;

  template <int N>
  HOST_DEVICE void Run(const Position& p, std::int64_t i) const {
    const Images coarse{fine.num, fine.channels * stride * stride, fine.height / stride, fine.width / stride,
                        fine.layout};
    const std::int64_t offset_in_block = std::int64_t{p.row % stride} * stride + p.column % stride;
    const std::int64_t pixel = std::int64_t{p.row / stride} * coarse.width + p.column / stride;
    const std::int64_t j =
        coarse.PlaneStart(p.image, offset_in_block * fine.channels + p.channel) + pixel * coarse.pixel_stride();
    Store(to + (to_coarse ? j : i), Load<N>(from + (to_coarse ? i : j)));
  }
};

}  // namespace framework::darknet
