// The base of Reorg, Reorg3D and DepthPooling, which map one batch of images to another in any format.
#pragma once

#include <algorithm>
#include <cstdint>

#include "framework/kit/portable_layer.hpp"
#include "framework/layers/vision/images.hpp"

namespace framework::darknet {

class ImageLayer : public PortableLayer {
  Arity arity() const final { return Arity::Exactly(1, 1); }

 protected:
  static constexpr std::int64_t kLargest = 1 << 24;

  Traits traits() const override {
    return {.types = Types::kAny, .layouts = Layouts::kAny, .backward_reads = Reads::kNothing, .replayable = true};
  }

  void RequireImages(const Blobs& bottom) const {
    if (bottom[0]->num_axes() == 4 && std::ranges::max(bottom[0]->shape()) <= kLargest) return;
    Fail(Describe(bottom, 0), " has to be images x channels x height x width, each at most ", kLargest);
  }
};

}  // namespace framework::darknet
