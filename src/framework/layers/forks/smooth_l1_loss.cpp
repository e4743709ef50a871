// SmoothL1Loss is quadratic for small differences and linear for large ones (Girshick, 2015):
//
//   loss = 1/N sum outside SmoothL1(sigma^2 d) / sigma^2,  with d = inside (x - target)
//
// The bottoms are x, the target, and optionally the inside weights and the outside weights.
//
// With a loss_param or a second top it is R-FCN's layer. That divides as loss_param says, and by default by the number
// of positions. Its second top has the undivided loss at each position.
#include "framework/layers/forks/smooth_l1_loss.hpp"

#include <cmath>

#include "framework/layers/loss/classifier_layer.hpp"
#include "framework/layers/loss/target_loss_layer.hpp"

namespace framework {
namespace {

class SmoothL1LossLayer final : public TargetLossLayer {
  Arity arity() const override { return {.min_bottoms = 2, .max_bottoms = 4, .min_tops = 1, .max_tops = 2}; }
  bool HasGradient(int bottom) const override { return bottom < 2; }

  void LayerSetUp(const Blobs& /*bottom*/, const Blobs& /*top*/) override {
    if (!std::isnormal(sigma() * sigma())) {
      FailField("smooth_l1_loss_param.sigma", " is ", sigma(), "; use a finite number above 0");
    }
  }

  void Reshape(const Blobs& bottom, const Blobs& top) override {
    TargetLossLayer::Reshape(bottom, top);
    for (int i = 2; i < std::ssize(bottom); ++i) {
      if (ItemsMatch(*bottom[0], *bottom[i])) continue;
      Fail(Describe(bottom, i), " has to have a weight for each value of ", Describe(bottom, 0));
    }
    const Blob& x = *bottom[0];
    positions_ = {{x.num(), x.channels(), x.num_axes() > 2 ? x.count(2) : 1}};
    if (top.size() == 2) top[1]->Reshape({x.num(), 1, x.height(), x.num_axes() > 3 ? x.count(3) : 1});
  }

  void Forward(Device device, const Blobs& bottom, const Blobs& top) override {
    sum().Forward(device, workspace(), Formula(device, bottom, 0), bottom[0]->count(), Divisor(*bottom[0]), *top[0]);
    if (top.size() == 1) return;
    Launch(device, Indices{positions_.count(), positions_.extent.channels},
           SmoothL1ByPosition{Formula(device, bottom, 0), positions_, top[1]->mutable_data(device)});
  }

  LossDivisor Divisor(const Blob& x) const {
    if (!param().has_loss_param() && param().top_size() < 2) return PerItem(x);
    const LossDivisor divisor =
        DivisorOf(param().loss_param(), caffe::LossParameter::FULL, x.num(), positions_.count());
    return divisor.counts_valid ? LossDivisor{.fixed = static_cast<float>(positions_.count())} : divisor;
  }

  void Backward(Device device, const Blobs& top, const std::vector<bool>& propagate_down,
                const Blobs& bottom) override {
    BackwardToBothSides(device, top, propagate_down, bottom, [&](int side) { return Formula(device, bottom, side); });
  }

  SmoothL1Error Formula(Device device, const Blobs& bottom, int side) const {
    const auto weights = [&](std::size_t i) { return i < bottom.size() ? bottom[i]->data(device) : nullptr; };
    return {bottom[side]->data(device), bottom[1 - side]->data(device), weights(2), weights(3), sigma() * sigma()};
  }

  float sigma() const { return param().smooth_l1_loss_param().sigma(); }

  Lines positions_;
};
REGISTER_LAYER("SmoothL1Loss", SmoothL1LossLayer);

}  // namespace
}  // namespace framework
