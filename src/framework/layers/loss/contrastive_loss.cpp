// ContrastiveLoss pulls similar pairs of feature vectors together, and pushes dissimilar pairs apart (Hadsell et al.,
// 2006). With d the Euclidean distance within a pair:
//
//   loss = 1/(2N) sum (d^2 if the pair is similar, else max(margin - d, 0)^2)
//
// The first two bottoms hold N vectors each. The third holds 1 for each similar pair, and 0 for each dissimilar one.
#include "framework/layers/loss/contrastive_loss.hpp"

#include <cmath>

#include "framework/core/units.hpp"
#include "framework/kit/array.hpp"
#include "framework/layers/loss/target_loss_layer.hpp"

namespace framework {
namespace {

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
    squared_distances_.Resize(bottom[0]->num());
  }

  void Forward(Device device, const Blobs& bottom, const Blobs& top) override {
    Launch(device, Lines{{.outer = squared_distances_.size(), .channels = ValuesPerItem(*bottom[0])}},
           SquaredDistances{bottom[0]->data(device), bottom[1]->data(device), squared_distances_.Overwrite(device)});
    sum().Forward(device, workspace(), Formula(device, bottom, 0), squared_distances_.size(), PerItem(*bottom[0]),
                  *top[0]);
  }

  void Backward(Device device, const Blobs& top, const std::vector<bool>& propagate_down,
                const Blobs& bottom) override {
    BackwardToBothSides(device, top, propagate_down, bottom, [&](int side) { return Formula(device, bottom, side); });
  }

  Contrastive Formula(Device device, const Blobs& bottom, int side) const {
    const IndexGuard guard =
        context().Guard(device, *this, "label", 2, "use 1 for a pair that is alike, and 0 for one that is not");
    return {.a = bottom[side]->data(device),
            .b = bottom[1 - side]->data(device),
            .width = ValuesPerItem(*bottom[0]),
            .squared_distances = squared_distances_.Read(device),
            .similar = {bottom[2]->data(device), {}, guard},
            .margin = fields().margin(),
            .legacy = fields().legacy_version()};
  }

  const caffe::ContrastiveLossParameter& fields() const { return param().contrastive_loss_param(); }

  Array<float> squared_distances_;
};
REGISTER_LAYER("ContrastiveLoss", ContrastiveLossLayer);

}  // namespace
}  // namespace framework
