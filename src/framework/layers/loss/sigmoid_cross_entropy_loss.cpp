// SigmoidCrossEntropyLoss is the binary cross-entropy between p = sigmoid(x) and targets t from 0 to 1:
//
//   loss = -sum (t log p + (1 - t) log (1 - p))
//
// The sum is divided as loss_param says, and by default by the batch size. With `balance`, an item's zeros and ones
// each weigh the share of the others, as for edge detection.
#include "framework/layers/loss/sigmoid_cross_entropy_loss.hpp"

#include "framework/io/field_checker.hpp"
#include "framework/layers/loss/classifier_layer.hpp"
#include "framework/layers/loss/target_loss_layer.hpp"

namespace framework {
namespace {

class SigmoidCrossEntropyLossLayer final : public TargetLossLayer {
  bool HasGradient(int bottom) const override { return bottom == 0; }
  bool TakesClasses(int bottom) const override { return bottom == 1; }

  void Reshape(const Blobs& bottom, const Blobs& top) override {
    TargetLossLayer::Reshape(bottom, top);
    FieldChecker(origin()).Range("loss_param.balance", balance(), 0);
    weights_.Resize(balance() > 0 ? 2 * bottom[0]->num() : 0);
  }

  void Forward(Device device, const Blobs& bottom, const Blobs& top) override {
    if (weights_.size() > 0) {
      AddUp(device, workspace(), ValuesPerItem(*bottom[0]),
            BalanceTargets{bottom[1]->data(device), balance(), weights_.Overwrite(device)}, bottom[0]->num());
    }
    const LossDivisor divisor =
        DivisorOf(param().loss_param(), caffe::LossParameter::BATCH_SIZE, bottom[0]->num(), bottom[0]->count());
    sum().Forward(device, workspace(), Formula(device, bottom), bottom[0]->count(), divisor, *top[0]);
  }

  void Backward(Device device, const Blobs& top, const std::vector<bool>& /*propagate_down*/,
                const Blobs& bottom) override {
    sum().Backward(device, Formula(device, bottom), *top[0], *bottom[0]);
  }

  std::vector<float> CountedItems(int /*top*/) const override {
    const caffe::LossParameter& fields = param().loss_param();
    if (!fields.has_ignore_label() || !DivisorOf(fields, caffe::LossParameter::BATCH_SIZE, 1, 1).counts_valid)
      return {};
    return {sum().divisor()};
  }

  SigmoidCrossEntropy Formula(Device device, const Blobs& bottom) const {
    return {bottom[0]->data(device), bottom[1]->data(device), IgnoredLabelOf(param().loss_param()),
            weights_.size() > 0 ? weights_.Read(device) : nullptr, ValuesPerItem(*bottom[0])};
  }

  float balance() const { return param().loss_param().balance(); }

  Array<float> weights_;
};
REGISTER_LAYER("SigmoidCrossEntropyLoss", SigmoidCrossEntropyLossLayer);

}  // namespace
}  // namespace framework
