// CenterLoss draws features towards a learned centre of their class (Wen et al., 2016):
//
//   loss = 1/(2 N) sum |x - centre[label]|^2
//
// As in the paper, the gradient of a centre with n items in the batch is sum (centre - x) / (1 + n), without the loss
// weight.
#include "framework/layers/forks/face/center_loss.hpp"

#include "framework/layers/loss/classifier_layer.hpp"
#include "framework/layers/loss/loss_sum.hpp"

namespace framework {
namespace {

class CenterLossLayer final : public ClassifierLayer {
  Arity arity() const override { return Arity::Exactly(2, 1); }
  Traits traits() const override { return {.backward_reads = Reads::kBottom, .replayable = true}; }
  bool is_loss() const override { return true; }

  void LayerSetUp(const Blobs& bottom, const Blobs& /*top*/) override {
    if (fields().num_output() == 0)
      FailField("center_loss_param.num_output", " is 0 or missing; give the number of classes");
    AddParameter({fields().num_output(), bottom[0]->count(Axis("center_loss_param.axis", fields().axis(), *bottom[0]))},
                 fields().center_filler());
  }

  void Reshape(const Blobs& bottom, const Blobs& top) override {
    if (bottom[0]->count() != bottom[1]->count() * centres().shape(1)) {
      Fail(Describe(bottom, 0), " has to have ", centres().shape(1), " features for each label of ",
           Describe(bottom, 1));
    }
    top[0]->Reshape({});
  }

  void Forward(Device device, const Blobs& bottom, const Blobs& top) override {
    sum_.Forward(device, workspace(), Formula(device, bottom), bottom[0]->count(),
                 {.fixed = static_cast<float>(bottom[1]->count())}, *top[0]);
  }

  void Backward(Device device, const Blobs& top, const std::vector<bool>& propagate_down,
                const Blobs& bottom) override {
    if (param_propagate_down(0)) {
      Launch(device, Indices{bottom[0]->count(), bottom[1]->count()},
             CentreGradient{Formula(device, bottom), bottom[1]->count(), centres().mutable_diff(device)});
    }
    if (propagate_down[0]) sum_.Backward(device, Formula(device, bottom), *top[0], *bottom[0]);
  }

  DistanceFromCentre Formula(Device device, const Blobs& bottom) const {
    return {bottom[0]->data(device), centres().data(device), Labels(device, bottom, centres().num(), {}),
            centres().shape(1)};
  }

  const caffe::CenterLossParameter& fields() const { return param().center_loss_param(); }
  Blob& centres() const { return *blobs()[0]; }

  LossSum sum_;
};
REGISTER_LAYER("CenterLoss", CenterLossLayer);

}  // namespace
}  // namespace framework
