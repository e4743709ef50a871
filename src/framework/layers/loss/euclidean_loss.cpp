// EuclideanLoss is the squared error between two bottoms of N items each: loss = sum (x - target)^2 / (2N).
#include "framework/layers/loss/euclidean_loss.hpp"

#include "framework/layers/loss/per_item_loss.hpp"
#include "framework/layers/loss/target_loss_layer.hpp"

namespace framework {
namespace {

class EuclideanLossLayer final : public TargetLossLayer {
  void LayerSetUp(const Blobs& /*bottom*/, const Blobs& /*top*/) override {
    RequirePerItemLoss(*this, "multiply both sides by a mask");
  }

  void Forward(Device device, const Blobs& bottom, const Blobs& top) override {
    sum().Forward(device, workspace(), Formula(device, bottom, 0), bottom[0]->count(), PerItem(*bottom[0]), *top[0]);
  }

  void Backward(Device device, const Blobs& top, const std::vector<bool>& propagate_down,
                const Blobs& bottom) override {
    BackwardToBothSides(device, top, propagate_down, bottom, [&](int side) { return Formula(device, bottom, side); });
  }

  static SquaredError Formula(Device device, const Blobs& bottom, int side) {
    return {bottom[side]->data(device), bottom[1 - side]->data(device)};
  }
};
REGISTER_LAYER("EuclideanLoss", EuclideanLossLayer);

}  // namespace
}  // namespace framework
