// Crop cuts its first bottom to the sizes of its second bottom, along `axis` and all the axes after it. `offset` says
// where the crop starts along each of those axes.
#include "framework/layers/shape/cropping_layer.hpp"

namespace framework {
namespace {

class CropLayer final : public CroppingLayer {
  Arity arity() const override { return Arity::Exactly(2, 1); }

  void Reshape(const Blobs& bottom, const Blobs& top) override {
    const caffe::CropParameter& p = param().crop_param();
    const int axes = bottom[0]->num_axes();
    const int first = Axis("crop_param.axis", p.axis(), *bottom[0]);
    if (bottom[1]->num_axes() != axes) {
      Fail(Describe(bottom, 1), " gives the sizes for ", Describe(bottom, 0), ", so it has to have as many axes");
    }
    if (p.offset_size() > 1 && p.offset_size() != axes - first) {
      FailField("crop_param.offset", " is given ", p.offset_size(), " times, but the number of axes to crop is ",
                axes - first, "; give it once, or once for each");
    }
    Shape shape = bottom[0]->shape();
    Shape offsets;
    for (int i = 0; i < axes; ++i) {
      const std::int64_t offset = i < first || p.offset().empty() ? 0 : p.offset((i - first) % p.offset_size());
      if (i >= first) shape[i] = bottom[1]->shape(i);
      if (offset + shape[i] > bottom[0]->shape(i)) {
        Fail("along axis ", i, ", the size of ", Describe(bottom, 1), " does not fit into ", Describe(bottom, 0),
             " at an offset of ", offset);
      }
      offsets.push_back(offset);
    }
    SetWindow(*bottom[0], offsets, shape, *top[0]);
  }
};
REGISTER_LAYER("Crop", CropLayer);

}  // namespace
}  // namespace framework
