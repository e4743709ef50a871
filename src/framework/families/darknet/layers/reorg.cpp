// Reorg is the space-to-depth layer of YOLOv2. Its top has the same shape as that of Reorg3D, but the elements are in
// another order, because Darknet reads the bottom's memory as (N, C / s^2, H s, W s) for a stride s. Published weights
// were trained with that order.
#include <algorithm>

#include "framework/families/darknet/layers/reorg3d.hpp"

namespace framework::darknet {
namespace {

class ReorgLayer final : public Reorg3DLayer {
  Traits traits() const override {
    return {.types = Types::kAny, .backward_reads = Reads::kNothing, .replayable = true};
  }

  void Reshape(const Blobs& bottom, const Blobs& top) override {
    Reorg3DLayer::Reshape(bottom, top);
    const Blob& x = *bottom[0];
    if (x.channels() % Count({stride(), stride()}) != 0 || std::max(x.height(), x.width()) * stride() > kLargest) {
      FailField("reorg_param.stride", " is ", stride(), "; its square has to divide the channels of ",
                Describe(bottom, 0));
    }
  }

  Images FineImages(const Blob& bottom, Device /*device*/) const override {
    return {bottom.num(), bottom.channels() / stride() / stride(), static_cast<int>(bottom.height() * stride()),
            static_cast<int>(bottom.width() * stride())};
  }
};
REGISTER_LAYER("Reorg", ReorgLayer);

}  // namespace
}  // namespace framework::darknet
