// SoftmaxWithLoss is the cross-entropy of p = softmax(x) against class labels: loss = -sum over positions of log
// p[label]. The sum is divided as loss_param says, and by default by the number of labels that are not ignored. An
// optional second top receives p, and a third the loss at each position. Neither passes a gradient back.
#include "framework/layers/loss/softmax_with_loss.hpp"

#include "framework/compute/copy.hpp"
#include "framework/io/field_checker.hpp"
#include "framework/kit/array.hpp"
#include "framework/kit/total.hpp"
#include "framework/layers/activation/softmax.hpp"
#include "framework/layers/loss/classifier_layer.hpp"

namespace framework {
namespace {

class SoftmaxWithLossLayer final : public ClassifierLayer {
  Arity arity() const override { return {2, 2, 1, 3}; }
  Traits traits() const override { return {.backward_reads = Reads::kBottom, .replayable = true}; }
  bool is_loss() const override { return true; }
  Footprint footprint(const Blobs& /*bottom*/, const Blobs& /*top*/) const override {
    return {.per_batch = probability_.count() * std::int64_t{sizeof(float)}};
  }

  void Reshape(const Blobs& bottom, const Blobs& top) override {
    lines_ = LinesOfScores(bottom, "softmax_param.axis", param().softmax_param().axis());
    probability_.ReshapeLike(*bottom[0]);
    top[0]->Reshape({});
    if (top.size() > 1) top[1]->ReshapeLike(*bottom[0]);
    if (top.size() > 2) top[2]->ReshapeLike(*bottom[1]);
    if (param().loss_param().weight_by_label_freqs()) ReadClassWeights(bottom);
  }

  void ReadClassWeights(const Blobs& bottom) {
    const auto& weights = param().loss_param().class_weighting();
    if (weights.size() != lines_.extent.channels) {
      FailField("loss_param.class_weighting", " is given ", weights.size(), " times, but ", Describe(bottom, 0),
                " scores ", lines_.extent.channels, " classes; give one for each");
    }
    if (class_weights_.size() > 0) return;
    for (const float weight : weights) FieldChecker(origin()).Range("loss_param.class_weighting", weight, 0);
    class_weights_.Resize(weights.size());
    std::ranges::copy(weights, class_weights_.Overwrite(Device::kCpu));
  }

  void Forward(Device device, const Blobs& bottom, const Blobs& top) override {
    float* probability = probability_.mutable_data(device);
    Launch(device, lines_, Softmax{bottom[0]->data(device), probability});
    const SoftmaxLossTerms terms{lines_,
                                 probability,
                                 LabelsOn(device, bottom),
                                 ClassWeightsOn(device),
                                 Divisor(),
                                 top[0]->mutable_data(device),
                                 divided_by_.Overwrite(device)};
    AddUp(device, workspace(), lines_.count(), terms);
    if (top.size() > 1) CopyData(device, probability_, *top[1]);
    if (top.size() > 2)
      Launch(device, Indices{lines_.count(), 4}, SoftmaxLossByPosition{terms, top[2]->mutable_data(device)});
  }

  void Backward(Device device, const Blobs& top, const std::vector<bool>& /*propagate_down*/,
                const Blobs& bottom) override {
    Launch(device, lines_,
           SoftmaxLossGradient{probability_.data(device), LabelsOn(device, bottom), ClassWeightsOn(device),
                               top[0]->diff(device), divided_by_.Read(device), bottom[0]->mutable_diff(device)});
  }

  std::vector<float> CountedItems(int top) const override {
    if (top != 0 || !param().loss_param().has_ignore_label() || !Divisor().counts_valid) return {};
    return {*divided_by_.Read(Device::kCpu)};
  }

  LossDivisor Divisor() const {
    return DivisorOf(param().loss_param(), caffe::LossParameter::VALID, lines_.extent.outer, lines_.count());
  }

  ClassLabels LabelsOn(Device device, const Blobs& bottom) const {
    return Labels(device, bottom, lines_.extent.channels, IgnoredLabelOf(param().loss_param()));
  }

  const float* ClassWeightsOn(Device device) const {
    return class_weights_.size() > 0 ? class_weights_.Read(device) : nullptr;
  }

  Lines lines_;
  Array<float> class_weights_;
  Blob probability_;
  Array<float> divided_by_{1};
};
REGISTER_LAYER("SoftmaxWithLoss", SoftmaxWithLossLayer);

}  // namespace
}  // namespace framework
