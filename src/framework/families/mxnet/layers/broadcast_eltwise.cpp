// BroadcastEltwise adds or multiplies two bottoms, as eltwise_param.operation says. Their shapes are lined up at the
// last axis, and an axis that is missing or has the size 1 is stretched, on either side.
#include "framework/families/mxnet/layers/broadcast_eltwise.hpp"

#include <algorithm>

#include "framework/kit/portable_layer.hpp"

namespace framework::mxnet {
namespace {

// These take an axis of a shape with `axes` axes, at whose end the blob is lined up.
std::int64_t SizeAlong(const Blob& blob, int axis, int axes) {
  axis -= axes - blob.num_axes();
  return axis < 0 ? 1 : blob.shape(axis);
}
std::int64_t StepAlong(const Blob& blob, int axis, int axes) {
  return SizeAlong(blob, axis, axes) == 1 ? 0 : blob.count(axis - (axes - blob.num_axes()) + 1);
}

template <class Predicate>
BroadcastAxes AxesWhere(const Blob& top, const Blob& first, const Blob& second, const Predicate& is_wanted) {
  BroadcastAxes axes;
  for (int axis = 0; axis < top.num_axes(); ++axis) {
    if (!is_wanted(axis)) continue;
    axes.size[axes.count] = top.shape(axis);
    axes.step[axes.count++] = {StepAlong(first, axis, top.num_axes()), StepAlong(second, axis, top.num_axes())};
  }
  return axes;
}

class BroadcastEltwiseLayer final : public PortableLayer {
  Arity arity() const override { return Arity::Exactly(2, 1); }
  Traits traits() const override {
    return {.backward_reads = multiplies() ? Reads::kBottom : Reads::kNothing, .replayable = true};
  }

  void LayerSetUp(const Blobs& /*bottom*/, const Blobs& /*top*/) override {
    if (param().eltwise_param().operation() == caffe::EltwiseParameter::MAX ||
        !param().eltwise_param().coeff().empty()) {
      FailField("eltwise_param", " may ask only for SUM or PROD here, without a coeff");
    }
  }

  void Reshape(const Blobs& bottom, const Blobs& top) override {
    const int axes = std::max(bottom[0]->num_axes(), bottom[1]->num_axes());
    if (axes > BroadcastAxes::kMost) Fail("a bottom has ", axes, " axes, and the limit is ", BroadcastAxes::kMost);
    Shape shape;
    for (int axis = 0; axis < axes; ++axis) {
      const std::int64_t a = SizeAlong(*bottom[0], axis, axes);
      const std::int64_t b = SizeAlong(*bottom[1], axis, axes);
      if (a != b && a != 1 && b != 1)
        Fail(Describe(bottom, 0), " and ", Describe(bottom, 1), " differ in a size other than 1");
      shape.push_back(a == 1 ? b : a);
    }
    top[0]->Reshape(shape);
  }

  void Forward(Device device, const Blobs& bottom, const Blobs& top) override {
    Launch(device, Indices{top[0]->count(), 8},
           CombineStretched{AxesWhere(*top[0], *bottom[0], *bottom[1], [](int /*axis*/) { return true; }), multiplies(),
                            bottom[0]->data(device), bottom[1]->data(device), top[0]->mutable_data(device)});
  }

  void Backward(Device device, const Blobs& top, const std::vector<bool>& propagate_down,
                const Blobs& bottom) override {
    const Blob& y = *top[0];
    for (const int i : {0, 1}) {
      Blob& x = *bottom[i];
      const Blob& other = *bottom[1 - i];
      if (!propagate_down[i] || x.count() == 0) continue;
      const auto is_stretched = [&](int axis) { return SizeAlong(x, axis, y.num_axes()) == 1; };
      Launch(
          device, Lines{{.outer = x.count(), .channels = y.count() / x.count()}},
          SumOverStretchedAxes{AxesWhere(y, y, other, std::not_fn(is_stretched)), AxesWhere(y, y, other, is_stretched),
                               y.diff(device), multiplies() ? other.data(device) : nullptr, x.mutable_diff(device)});
    }
  }

  bool multiplies() const { return param().eltwise_param().operation() == caffe::EltwiseParameter::PROD; }
};
REGISTER_LAYER("BroadcastEltwise", BroadcastEltwiseLayer);

}  // namespace
}  // namespace framework::mxnet
