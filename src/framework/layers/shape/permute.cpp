// Layers that put the same elements in another order: Permute, and ShuffleChannel (Zhang et al., 2018).
#include <algorithm>
#include <vector>

#include "framework/compute/memory_order.hpp"
#include "framework/core/buffer.hpp"
#include "framework/kit/portable_layer.hpp"
#include "framework/layers/shape/gather_kernels.hpp"

namespace framework {
namespace {

// Axes that are neighbours in both arrays are merged, which saves the kernel a division.
Strided Merged(const std::vector<Strided::Axis>& axes) {
  Strided view;
  for (const Strided::Axis& axis : axes) {
    if (view.num_axes > 0 && view.axis[view.num_axes - 1].stride == axis.size * axis.stride) {
      Strided::Axis& outer = view.axis[view.num_axes - 1];
      outer = {outer.size * axis.size, axis.stride};
    } else {
      view.axis[view.num_axes++] = axis;
    }
  }
  return view;
}

// It reads any format and writes plain fp32. For the usual order, 0 2 3 1, after a channels-last convolution, that is
// one straight copy.
class PermuteLayer final : public PortableLayer {
  Arity arity() const override { return Arity::Exactly(1, 1); }
  Traits traits() const override {
    return {.types = Types::kAny,
            .layouts = Layouts::kAny,
            .formatted_tops = 0,
            .backward_reads = Reads::kNothing,
            .replayable = true};
  }

  void Reshape(const Blobs& bottom, const Blobs& top) override {
    const auto is_placed = [&](std::int64_t axis) { return std::ranges::find(order_, axis) != order_.end(); };
    order_.clear();
    for (const std::int64_t axis : param().permute_param().order()) {
      if (axis >= bottom[0]->num_axes())
        FailField("permute_param.order", " has ", axis, ", but ", Describe(bottom, 0), " has no such axis");
      if (is_placed(axis)) FailField("permute_param.order", " has ", axis, " twice; name each axis once");
      order_.push_back(static_cast<int>(axis));
    }
    for (int axis = 0; axis < bottom[0]->num_axes(); ++axis) {
      if (!is_placed(axis)) order_.push_back(axis);
    }
    Shape shape;
    shape.reserve(order_.size());
    for (const int axis : order_) shape.push_back(bottom[0]->shape(axis));
    top[0]->Reshape(shape);
  }

  void Forward(Device device, const Blobs& bottom, const Blobs& top) override {
    std::vector<Strided::Axis> axes;
    axes.reserve(order_.size());
    for (const int axis : order_) axes.push_back({bottom[0]->shape(axis), StrideOf(*bottom[0], axis, device)});
    WithType(bottom[0]->format(device).type, [&]<class T>() {
      Launch(device, Indices{top[0]->count(), 4},
             CopyStrided<T, float>{Merged(axes), bottom[0]->data<T>(device), top[0]->mutable_data(device)});
    });
  }

  void Backward(Device device, const Blobs& top, const std::vector<bool>& /*propagate_down*/,
                const Blobs& bottom) override {
    std::vector<Strided::Axis> axes(order_.size());
    for (int j = 0; j < std::ssize(order_); ++j) axes[order_[j]] = {top[0]->shape(j), top[0]->count(j + 1)};
    const Format format = bottom[0]->format(device);
    WithType(format.type, [&]<class T>() {
      Launch(device, Indices{top[0]->count(), 4},
             CopyStrided<float, T>{Merged(InMemoryOrder(axes, format.layout)), top[0]->diff(device),
                                   bottom[0]->mutable_diff<T>(device)});
    });
  }

  std::vector<int> order_;  // The bottom's axis for each of the top's.
};
REGISTER_LAYER("Permute", PermuteLayer);

// Sees the channels as a matrix with a row for each group, and transposes it.
class ShuffleChannelLayer final : public PortableLayer {
  Arity arity() const override { return Arity::Exactly(1, 1); }
  Traits traits() const override {
    return {.types = Types::kAny, .layouts = Layouts::kAny, .backward_reads = Reads::kNothing, .replayable = true};
  }

  void Reshape(const Blobs& bottom, const Blobs& top) override {
    if (bottom[0]->num_axes() < 2 || bottom[0]->channels() == 0) Fail(Describe(bottom, 0), " has no channels");
    if (groups() == 0 || bottom[0]->channels() % groups() != 0) {
      FailField("shuffle_channel_param.group", " is ", groups(), "; it has to divide the channels of ",
                Describe(bottom, 0));
    }
    top[0]->ReshapeLike(*bottom[0]);
  }

  void Forward(Device device, const Blobs& bottom, const Blobs& top) override {
    Transpose(device, *top[0], groups(), *bottom[0]->data_buffer(), *top[0]->data_buffer());
  }

  void Backward(Device device, const Blobs& top, const std::vector<bool>& /*propagate_down*/,
                const Blobs& bottom) override {
    Transpose(device, *top[0], top[0]->channels() / groups(), *top[0]->diff_buffer(), *bottom[0]->diff_buffer());
  }

  static void Transpose(Device device, const Blob& top, std::int64_t rows, Buffer& in, Buffer& out) {
    const auto [outer, channels, inner] = top.ExtentAround(1, device);
    const std::int64_t columns = channels / rows;
    const Strided view = Merged({{outer, channels * inner}, {columns, inner}, {rows, columns * inner}, {inner, 1}});
    WithType(top.format(device).type, [&]<class T>() {
      Launch(device, Indices{top.count(), 4},
             CopyStrided<T, T>{view, static_cast<const T*>(in.Read(device)), static_cast<T*>(out.Modify(device))});
    });
  }

  std::int64_t groups() const { return param().shuffle_channel_param().group(); }
};
REGISTER_LAYER("ShuffleChannel", ShuffleChannelLayer);

}  // namespace
}  // namespace framework
