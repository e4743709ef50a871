// Reduction reduces `axis` and all the axes after it to one number: `coeff` times the sum, the mean, the sum of
// absolute values or the sum of squares. The top keeps the axes before `axis`.
#include "framework/layers/arithmetic/reduction.hpp"

#include <algorithm>

#include "framework/kit/portable_layer.hpp"
#include "framework/kit/total.hpp"

namespace framework {
namespace {

class ReductionLayer final : public PortableLayer {
  using Fields = caffe::ReductionParameter;

  Arity arity() const override { return Arity::Exactly(1, 1); }
  Traits traits() const override {
    return {.backward_reads = summand() == Summand::kValue ? Reads::kNothing : Reads::kBottom, .replayable = true};
  }

  void Reshape(const Blobs& bottom, const Blobs& top) override {
    const int axis = Axis("reduction_param.axis", fields().axis(), *bottom[0]);
    top[0]->Reshape({bottom[0]->shape().begin(), bottom[0]->shape().begin() + axis});
    length_ = bottom[0]->count(axis);
  }

  void Forward(Device device, const Blobs& bottom, const Blobs& top) override {
    AddUp(device, workspace(), length_,
          ReductionTerms{summand(), factor(), bottom[0]->data(device), top[0]->mutable_data(device)}, top[0]->count());
  }

  void Backward(Device device, const Blobs& top, const std::vector<bool>& /*propagate_down*/,
                const Blobs& bottom) override {
    const float* x = summand() == Summand::kValue ? nullptr : bottom[0]->data(device);
    Launch(device, Channels{{.outer = 1, .channels = top[0]->count(), .inner = length_}},
           ReductionGradient{summand(), factor(), x, top[0]->diff(device), bottom[0]->mutable_diff(device)});
  }

  const Fields& fields() const { return param().reduction_param(); }
  Summand summand() const {
    if (fields().operation() == Fields::ASUM) return Summand::kMagnitude;
    return fields().operation() == Fields::SUMSQ ? Summand::kSquare : Summand::kValue;
  }
  // The mean of no elements is 0.
  float factor() const {
    return fields().coeff() / (fields().operation() == Fields::MEAN ? std::max(static_cast<float>(length_), 1.F) : 1);
  }

  std::int64_t length_ = 0;  // The number of elements in each sum.
};
REGISTER_LAYER("Reduction", ReductionLayer);

}  // namespace
}  // namespace framework
