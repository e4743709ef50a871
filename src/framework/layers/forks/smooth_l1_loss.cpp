// SmoothL1Loss is quadratic for small differences and linear for large ones (Girshick, 2015):
//
//   loss = 1/N sum outside SmoothL1(sigma^2 d) / sigma^2,  with d = inside (x - target)
//
// The bottoms are x, the target, and optionally the inside weights and the outside weights.
#include "framework/layers/forks/smooth_l1_loss.hpp"

#include <cmath>

#include "framework/layers/loss/target_loss_layer.hpp"

namespace framework {
namespace {

class SmoothL1LossLayer final : public TargetLossLayer {
  Arity arity() const override { return {.min_bottoms = 2, .max_bottoms = 4, .min_tops = 1, .max_tops = 1}; }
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
  }

  void Forward(Device device, const Blobs& bottom, const Blobs& top) override {
    sum().Forward(device, workspace(), Formula(device, bottom, 0), bottom[0]->count(), PerItem(*bottom[0]), *top[0]);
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
};
REGISTER_LAYER("SmoothL1Loss", SmoothL1LossLayer);

}  // namespace
}  // namespace framework
