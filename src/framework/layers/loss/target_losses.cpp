// Losses that compare two bottoms value by value.
#include "framework/core/units.hpp"
#include "framework/kit/array.hpp"
#include "framework/layers/loss/classifier_layer.hpp"
#include "framework/layers/loss/loss_sum.hpp"

namespace framework {
namespace {

class TargetLossLayer : public PortableLayer {
 protected:
  Arity arity() const override { return Arity::Exactly(2, 1); }
  Traits traits() const final { return {.backward_reads = Reads::kBottom, .replayable = true}; }
  bool is_loss() const final { return true; }

  void Reshape(const Blobs& bottom, const Blobs& top) override {
    if (!ItemsMatch(*bottom[0], *bottom[1])) {
      Fail(Describe(bottom, 0), " and ", Describe(bottom, 1),
           " cannot be compared; give them the same number of items, and of values in each");
    }
    top[0]->Reshape({});
  }

  LossSum& sum() { return sum_; }

 private:
  LossSum sum_;
};

class EuclideanLossLayer final : public TargetLossLayer {
  void Forward(Device device, const Blobs& bottom, const Blobs& top) override {
    sum().Forward(device, workspace(), From(device, bottom, 0), bottom[0]->count(), PerItem(*bottom[0]), *top[0]);
  }

  void Backward(Device device, const Blobs& top, const std::vector<bool>& propagate_down,
                const Blobs& bottom) override {
    for (const int side : {0, 1}) {
      if (propagate_down[side]) sum().Backward(device, From(device, bottom, side), *top[0], *bottom[side]);
    }
  }

  // The loss is symmetric, so either bottom can play the first.
  static SquaredError From(Device device, const Blobs& bottom, int side) {
    return {bottom[side]->data(device), bottom[1 - side]->data(device)};
  }
};
REGISTER_LAYER("EuclideanLoss", EuclideanLossLayer);

// Further bottoms weigh the differences, and then the terms.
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
    sum().Forward(device, workspace(), From(device, bottom, 0), bottom[0]->count(), PerItem(*bottom[0]), *top[0]);
  }

  void Backward(Device device, const Blobs& top, const std::vector<bool>& propagate_down,
                const Blobs& bottom) override {
    for (const int side : {0, 1}) {
      if (propagate_down[side]) sum().Backward(device, From(device, bottom, side), *top[0], *bottom[side]);
    }
  }

  SmoothError From(Device device, const Blobs& bottom, int side) const {
    const auto weights = [&](std::size_t i) { return i < bottom.size() ? bottom[i]->data(device) : nullptr; };
    return {bottom[side]->data(device), bottom[1 - side]->data(device), weights(2), weights(3), sigma() * sigma()};
  }

  float sigma() const { return param().smooth_l1_loss_param().sigma(); }
};
REGISTER_LAYER("SmoothL1Loss", SmoothL1LossLayer);

class SigmoidCrossEntropyLossLayer final : public TargetLossLayer {
  bool HasGradient(int bottom) const override { return bottom == 0; }

  void Forward(Device device, const Blobs& bottom, const Blobs& top) override {
    const LossDivisor divisor =
        DivisorOf(param().loss_param(), caffe::LossParameter::BATCH_SIZE, bottom[0]->num(), bottom[0]->count());
    sum().Forward(device, workspace(), Formula(device, bottom), bottom[0]->count(), divisor, *top[0]);
  }

  void Backward(Device device, const Blobs& top, const std::vector<bool>& /*propagate_down*/,
                const Blobs& bottom) override {
    sum().Backward(device, Formula(device, bottom), *top[0], *bottom[0]);
  }

  SigmoidCrossEntropy Formula(Device device, const Blobs& bottom) const {
    return {bottom[0]->data(device), bottom[1]->data(device), IgnoredLabelOf(param().loss_param())};
  }
};
REGISTER_LAYER("SigmoidCrossEntropyLoss", SigmoidCrossEntropyLossLayer);

// The third bottom says of each pair whether it is alike.
class ContrastiveLossLayer final : public TargetLossLayer {
  Arity arity() const override { return Arity::Exactly(3, 1); }
  bool HasGradient(int bottom) const override { return bottom < 2; }

  void LayerSetUp(const Blobs& /*bottom*/, const Blobs& /*top*/) override {
    if (!std::isfinite(fields().margin()) || fields().margin() < 0) {
      FailField("contrastive_loss_param.margin", " is ", fields().margin(), "; use a finite number, 0 or more");
    }
  }

  void Reshape(const Blobs& bottom, const Blobs& top) override {
    TargetLossLayer::Reshape(bottom, top);
    if (bottom[2]->count() != bottom[0]->num()) {
      Fail(Describe(bottom, 2), " has ", Plural(bottom[2]->count(), "label"), " for ", Plural(bottom[0]->num(), "pair"),
           "; give one for each");
    }
    squares_.Resize(bottom[0]->num());
  }

  void Forward(Device device, const Blobs& bottom, const Blobs& top) override {
    Launch(device, Lines{{.outer = squares_.size(), .channels = ValuesPerItem(*bottom[0])}},
           SquaredDistances{bottom[0]->data(device), bottom[1]->data(device), squares_.Overwrite(device)});
    sum().Forward(device, workspace(), From(device, bottom, 0), squares_.size(), PerItem(*bottom[0]), *top[0]);
  }

  void Backward(Device device, const Blobs& top, const std::vector<bool>& propagate_down,
                const Blobs& bottom) override {
    for (const int side : {0, 1}) {
      if (propagate_down[side]) sum().Backward(device, From(device, bottom, side), *top[0], *bottom[side]);
    }
  }

  Contrastive From(Device device, const Blobs& bottom, int side) const {
    const IndexGuard guard =
        context().Guard(device, *this, "label", 2, "use 1 for a pair that is alike, and 0 for one that is not");
    return {.a = bottom[side]->data(device),
            .b = bottom[1 - side]->data(device),
            .width = ValuesPerItem(*bottom[0]),
            .squares = squares_.Read(device),
            .alike = {bottom[2]->data(device), {}, guard},
            .margin = fields().margin(),
            .legacy = fields().legacy_version()};
  }

  const caffe::ContrastiveLossParameter& fields() const { return param().contrastive_loss_param(); }

  Array<float> squares_;
};
REGISTER_LAYER("ContrastiveLoss", ContrastiveLossLayer);

}  // namespace
}  // namespace framework
