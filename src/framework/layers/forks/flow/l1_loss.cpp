// L1Loss is the sum of |x - target| over the number of items, or of |x| if there is one bottom. With `l2_per_location`
// it sums the lengths of the differences instead, which for optical flow is the end-point error. NaN counts as no
// error.
#include "framework/layers/forks/flow/l1_loss.hpp"

#include "framework/io/field_checker.hpp"
#include "framework/layers/loss/target_loss_layer.hpp"

namespace framework {
namespace {

class L1LossLayer final : public TargetLossLayer {
  Arity arity() const override { return {1, 2, 1, 1}; }

  void Reshape(const Blobs& bottom, const Blobs& top) override {
    FieldChecker(origin()).Range("l1_loss_param.epsilon", fields().epsilon(), 0);
    FieldChecker(origin()).Range("l1_loss_param.plateau", fields().plateau(), 0);
    TargetLossLayer::Reshape({bottom.front(), bottom.back()}, top);
    const Blob& x = *bottom[0];
    positions_ = {{x.num(), x.channels(), x.num_axes() > 2 ? x.count(2) : 1}};
  }

  void Forward(Device device, const Blobs& bottom, const Blobs& top) override {
    sum().Forward(device, workspace(), Formula(device, bottom, 0), positions_.count(),
                  fields().normalize_by_num_entries() ? LossDivisor{.counts_valid = true} : PerItem(*bottom[0]),
                  *top[0]);
  }

  void Backward(Device device, const Blobs& top, const std::vector<bool>& propagate_down,
                const Blobs& bottom) override {
    for (int side = 0; side < std::ssize(bottom); ++side) {
      if (propagate_down[side]) sum().Backward(device, Formula(device, bottom, side), *top[0], *bottom[side]);
    }
  }

  FlowError Formula(Device device, const Blobs& bottom, int side) const {
    return {.x = bottom[side]->data(device),
            .target = bottom.size() == 2 ? bottom[1 - side]->data(device) : nullptr,
            .positions = positions_,
            .takes_lengths = fields().l2_per_location(),
            .square_share = fields().l2_prescale_by_channels() ? 1 / static_cast<float>(positions_.extent.channels) : 1,
            .eps = fields().epsilon(),
            .plateau = fields().plateau()};
  }

  const caffe::L1LossParameter& fields() const { return param().l1_loss_param(); }

  Lines positions_;
};
REGISTER_LAYER("L1Loss", L1LossLayer);

}  // namespace
}  // namespace framework
