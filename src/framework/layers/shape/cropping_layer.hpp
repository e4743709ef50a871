// The base of layers that copy a window out of their first bottom.
#pragma once

#include <utility>
#include <vector>

#include "framework/compute/memory_order.hpp"
#include "framework/kit/portable_layer.hpp"
#include "framework/layers/shape/crop.hpp"

namespace framework {

class CroppingLayer : public PortableLayer {
 protected:
  // Sets the window, whose start is `offsets`, and gives the top its shape.
  void SetWindow(const Blob& bottom, const Shape& offsets, const Shape& shape, Blob& top) {
    axes_.clear();
    for (int i = 0; i < bottom.num_axes(); ++i)
      axes_.push_back({.read = bottom.shape(i), .written = shape[i], .shift = offsets[i]});
    top.Reshape(shape);
  }

 private:
  Traits traits() const final {
    return {.types = Types::kAny, .layouts = Layouts::kAny, .backward_reads = Reads::kNothing, .replayable = true};
  }
  bool HasGradient(int bottom) const final { return bottom == 0; }

  void Forward(Device device, const Blobs& bottom, const Blobs& top) final {
    const Format format = top[0]->format(device);
    WithType(format.type, [&]<class T>() {
      Launch(device, Indices{top[0]->count(), 4},
             CopyWindow<T>{WindowFor(format.layout), bottom[0]->data<T>(device), top[0]->mutable_data<T>(device)});
    });
  }

  void Backward(Device device, const Blobs& top, const std::vector<bool>& /*propagate_down*/,
                const Blobs& bottom) final {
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

}  // namespace framework
