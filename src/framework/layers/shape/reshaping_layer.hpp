// The base of Reshape and Flatten, whose top holds the bottom's elements in the same order under another shape. In a
// planned net the top shares the bottom's storage, and nothing is copied.
#pragma once

#include <vector>

#include "framework/compute/copy.hpp"
#include "framework/kit/portable_layer.hpp"

namespace framework {

class ReshapingLayer : public PortableLayer {
  Arity arity() const final { return Arity::Exactly(1, 1); }
  Traits traits() const final {
    return {.types = Types::kAny, .backward_reads = Reads::kNothing, .tops_alias_bottom = true, .replayable = true};
  }

  void Forward(Device device, const Blobs& bottom, const Blobs& top) final { CopyData(device, *bottom[0], *top[0]); }
  void Backward(Device device, const Blobs& top, const std::vector<bool>& /*propagate_down*/,
                const Blobs& bottom) final {
    CopyDiff(device, *top[0], *bottom[0]);
  }
};

// Returns `shape` with its axes [first, end) replaced by `sizes`.
inline Shape ReplaceAxes(const Shape& shape, int first, int end, const Shape& sizes) {
  Shape result(shape.begin(), shape.begin() + first);
  result.insert(result.end(), sizes.begin(), sizes.end());
  result.insert(result.end(), shape.begin() + end, shape.end());
  return result;
}

}  // namespace framework
