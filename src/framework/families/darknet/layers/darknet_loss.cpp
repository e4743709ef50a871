// DarknetLoss trains a classifier as Darknet does. Its bottoms are the blob that gets the gradient, the predictions and
// the targets, all with the same number of values. The first two differ behind a softmax, which Darknet's gradient
// bypasses. The gradient is a sum over the rows, while the reported loss is a mean.
#include "framework/families/darknet/layers/darknet_loss.hpp"

#include <algorithm>

#include "framework/kit/portable_layer.hpp"
#include "framework/kit/total.hpp"

namespace framework::darknet {
namespace {

class DarknetLossLayer final : public PortableLayer {
  Arity arity() const override { return Arity::Exactly(3, 1); }
  Traits traits() const override { return {.backward_reads = Reads::kBottom, .replayable = true}; }
  bool HasGradient(int bottom) const override { return bottom == 0; }
  bool is_loss() const override { return true; }

  void Reshape(const Blobs& bottom, const Blobs& top) override {
    for (const int i : {1, 2}) {
      if (bottom[0]->num_axes() > 0 && bottom[i]->count() == bottom[0]->count()) continue;
      Fail(Describe(bottom, 0), " and ", Describe(bottom, i), " have to be rows with the same number of values");
    }
    top[0]->Reshape({});
  }

  void Forward(Device device, const Blobs& bottom, const Blobs& top) override {
    const auto rows = static_cast<float>(std::max<std::int64_t>(bottom[0]->shape(0), 1));
    AddUp(
        device, workspace(), bottom[0]->count(),
        ResidualLossTerms{ResidualsOf(device, bottom), fields().reported_share() / rows, top[0]->mutable_data(device)});
  }

  void Backward(Device device, const Blobs& top, const std::vector<bool>& /*propagate_down*/,
                const Blobs& bottom) override {
    Launch(device, Indices{bottom[0]->count()},
           ResidualGradient{ResidualsOf(device, bottom), fields().scale(), top[0]->diff(device),
                            bottom[0]->mutable_diff(device)});
  }

  Residuals ResidualsOf(Device device, const Blobs& bottom) const {
    return {static_cast<Residuals::Type>(fields().type()), bottom[1]->data(device), bottom[2]->data(device)};
  }
  const caffe::DarknetLossParameter& fields() const { return param().darknet_loss_param(); }
};
REGISTER_LAYER("DarknetLoss", DarknetLossLayer);

}  // namespace
}  // namespace framework::darknet
