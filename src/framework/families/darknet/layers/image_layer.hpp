// The base of the layers that map one batch of images to another in any format.
#pragma once

#include <algorithm>
#include <cstdint>

#include "framework/kit/portable_layer.hpp"
#include "framework/layers/vision/images.hpp"

namespace framework::darknet {

class ImageLayer : public PortableLayer {
  Arity arity() const override { return Arity::Exactly(1, 1); }

 protected:
  static constexpr std::int64_t kLargest = 1 << 24;

  Traits traits() const override {
    return {.types = Types::kAny, .layouts = Layouts::kAny, .backward_reads = Reads::kNothing, .replayable = true};
  }

  void RequireImages(const Blobs& bottom) const {
    for (int i = 0; i < std::ssize(bottom) && i < traits().formatted_bottoms; ++i) {
      if (bottom[i]->num_axes() == 4 && std::ranges::max(bottom[i]->shape()) <= kLargest) continue;
      Fail(Describe(bottom, i), " has to be images x channels x height x width, each at most ", kLargest);
    }
  }
};

}  // namespace framework::darknet
