// Permute reorders the axes of its bottom: axis i of the top is axis order[i] of the bottom. The axes that `order`
// leaves out follow in their old order. `reverse` reverses them all.
//
// The layer reads any format and writes plain fp32. For the usual order, 0 2 3 1, after a channels-last convolution,
// that is one contiguous copy.
#include <algorithm>
#include <vector>

#include "framework/compute/memory_order.hpp"
#include "framework/kit/portable_layer.hpp"
#include "framework/layers/forks/strided_copy.hpp"

namespace framework {
namespace {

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
      if (axis >= bottom[0]->num_axes()) {
        FailField("permute_param.order", " has ", axis, ", but ", Describe(bottom, 0), " has no such axis");
      }
      if (is_placed(axis)) FailField("permute_param.order", " has ", axis, " twice; name each axis once");
      order_.push_back(static_cast<int>(axis));
    }
    for (int axis = 0; axis < bottom[0]->num_axes(); ++axis) {
      if (!is_placed(axis)) order_.push_back(axis);
    }
    if (param().permute_param().reverse()) {
      if (!param().permute_param().order().empty())
        FailField("permute_param.reverse", " is given beside an order; keep one");
      std::ranges::reverse(order_);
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
             CopyStrided<T, float>{MergeAxes(axes), bottom[0]->data<T>(device), top[0]->mutable_data(device)});
    });
  }

  void Backward(Device device, const Blobs& top, const std::vector<bool>& /*propagate_down*/,
                const Blobs& bottom) override {
    std::vector<Strided::Axis> axes(order_.size());
    for (int j = 0; j < std::ssize(order_); ++j) axes[order_[j]] = {top[0]->shape(j), top[0]->count(j + 1)};
    const Format format = bottom[0]->format(device);
    WithType(format.type, [&]<class T>() {
      Launch(device, Indices{top[0]->count(), 4},
             CopyStrided<float, T>{MergeAxes(InMemoryOrder(axes, format.layout)), top[0]->diff(device),
                                   bottom[0]->mutable_diff<T>(device)});
    });
  }

  std::vector<int> order_;  // For each axis of the top, the axis of the bottom that it comes from.
};
REGISTER_LAYER("Permute", PermuteLayer);

}  // namespace
}  // namespace framework
