// CropCenter takes `crop_size` elements off both ends of each axis.
#include "framework/layers/shape/cropping_layer.hpp"

namespace framework {
namespace {

class CropCenterLayer final : public CroppingLayer {
  Arity arity() const override { return Arity::Exactly(1, 1); }

  void Reshape(const Blobs& bottom, const Blobs& top) override {
    const auto& sizes = param().crop_center_param().crop_size();
    if (sizes.size() != bottom[0]->num_axes()) {
      FailField("crop_center_param.crop_size", " is given ", sizes.size(), " times; give one for each axis of ",
                Describe(bottom, 0));
    }
    const Shape offsets(sizes.begin(), sizes.end());
    Shape shape = bottom[0]->shape();
    for (int i = 0; i < sizes.size(); ++i) {
      shape[i] -= 2 * offsets[i];
      if (offsets[i] > 0 && shape[i] < 1) {
        FailField("crop_center_param.crop_size", " is ", offsets[i], ", which leaves nothing of axis ", i, " of ",
                  Describe(bottom, 0));
      }
    }
    SetWindow(*bottom[0], offsets, shape, *top[0]);
  }
};
REGISTER_LAYER("CropCenter", CropCenterLayer);

}  // namespace
}  // namespace framework
