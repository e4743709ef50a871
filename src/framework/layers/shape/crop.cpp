// Crop cuts its first bottom to the sizes of its second bottom, along `axis` and all the axes after it. `offset` says
// where the crop starts along each of those axes.
#include "framework/layers/shape/crop.hpp"

#include <vector>

#include "framework/compute/memory_order.hpp"
#include "framework/kit/portable_layer.hpp"

namespace framework {
namespace {

class CropLayer final : public PortableLayer {
  Arity arity() const override { return Arity::Exactly(2, 1); }
  Traits traits() const override {
    return {.types = Types::kAny, .layouts = Layouts::kAny, .backward_reads = Reads::kNothing, .replayable = true};
  }
  bool HasGradient(int bottom) const override { return bottom == 0; }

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
    axes_.clear();
    for (int i = 0; i < axes; ++i) {
      const std::int64_t offset = i < first || p.offset().empty() ? 0 : p.offset((i - first) % p.offset_size());
      if (i >= first) shape[i] = bottom[1]->shape(i);
      if (offset + shape[i] > bottom[0]->shape(i)) {
        Fail("along axis ", i, ", the size of ", Describe(bottom, 1), " does not fit into ", Describe(bottom, 0),
             " at an offset of ", offset);
      }
      axes_.push_back({.read = bottom[0]->shape(i), .written = shape[i], .shift = offset});
    }
    top[0]->Reshape(shape);
  }

  void Forward(Device device, const Blobs& bottom, const Blobs& top) override {
    const Format format = top[0]->format(device);
    WithType(format.type, [&]<class T>() {
      Launch(device, Indices{top[0]->count(), 4},
             CopyWindow<T>{WindowFor(format.layout), bottom[0]->data<T>(device), top[0]->mutable_data<T>(device)});
    });
  }

  void Backward(Device device, const Blobs& top, const std::vector<bool>& /*propagate_down*/,
                const Blobs& bottom) override {
    const Format format = top[0]->format(device);
    CropWindow inverse = WindowFor(format.layout);
    for (CropWindow::Axis& axis : inverse.axis) {
      axis = {.read = axis.written, .written = axis.read, .shift = -axis.shift};
    }
    WithType(format.type, [&]<class T>() {
      Launch(device, Indices{bottom[0]->count(), 4},
             CopyWindow<T>{inverse, top[0]->diff<T>(device), bottom[0]->mutable_diff<T>(device)});
    });
  }

  // An axis that is not cropped is merged into the axis before it, which saves the kernel a division.
  CropWindow WindowFor(Layout layout) const {
    CropWindow window;
    for (const CropWindow::Axis& axis : InMemoryOrder(axes_, layout)) {
      if (window.num_axes == 0 || axis.written != axis.read) {
        window.axis[window.num_axes++] = axis;
      } else {
        CropWindow::Axis& outer = window.axis[window.num_axes - 1];
        outer = {outer.read * axis.read, outer.written * axis.read, outer.shift * axis.read};
      }
    }
    return window;
  }

  std::vector<CropWindow::Axis> axes_;  // These are in the order of the shape, whatever the layout.
};
REGISTER_LAYER("Crop", CropLayer);

}  // namespace
}  // namespace framework
