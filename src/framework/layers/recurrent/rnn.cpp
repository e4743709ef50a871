// RNN is an Elman network. At each time step the state is h = tanh(Wx x + b + Wh h), and the output is tanh(Wo h + bo).
// recurrent_layer.hpp lists the bottoms and tops.
#include "framework/compute/bias.hpp"
#include "framework/layers/recurrent/recurrent_layer.hpp"

namespace framework {
namespace {

class RnnLayer final : public RecurrentLayer {
 public:
  RnnLayer() : RecurrentLayer(/*gates=*/1, /*states=*/1) {}

 private:
  Traits traits() const override { return {.backward_reads = Reads::kBoth, .replayable = true}; }

  void LayerSetUp(const Blobs& bottom, const Blobs& top) override {
    RecurrentLayer::LayerSetUp(bottom, top);
    AddParameter({width(), width()}, fields().weight_filler());
    AddParameter({width()}, fields().bias_filler());
  }

  void Reshape(const Blobs& bottom, const Blobs& top) override {
    RecurrentLayer::Reshape(bottom, top);
    hidden_.ReshapeLike(*top[0]);
    output_sums_.ReshapeLike(*top[0]);
  }

  void Forward(Device device, const Blobs& bottom, const Blobs& top) override {
    RunSteps(device, bottom, top, hidden_, [&](std::int64_t /*step*/, const float* sums, const StepOutput& output) {
      Launch(device, units(), TanhStep{sums, output});
    });
    float* y = top[0]->mutable_data(device);
    Project(device, output_weights(), rows(), hidden_.data(device), y);
    AddBias(device, *blobs()[output_bias()], {rows(), width()}, *top[0]);
    Launch(device, all_units(), TanhStep{y, {y}});
  }

  void Backward(Device device, const Blobs& top, const std::vector<bool>& propagate_down,
                const Blobs& bottom) override {
    const float* h = hidden_.data(device);
    float* d_output = output_sums_.mutable_diff(device);
    Launch(device, all_units(), TanhStepGradient{top[0]->data(device), {top[0]->diff(device)}, d_output});
    if (param_propagate_down(output_bias())) {
      AddBiasGradient(device, output_sums_, {rows(), width()}, *blobs()[output_bias()], workspace());
    }
    AddWeightGradient(device, output_weights(), rows(), h, d_output);
    ProjectBackward(device, output_weights(), rows(), d_output, hidden_.mutable_diff(device));
    RunStepsBackward(device, top, propagate_down, bottom, hidden_,
                     [&](std::int64_t step, const float* /*sums*/, const StepGradient& dh, float* d_sums) {
                       Launch(device, units(), TanhStepGradient{h + step * units().count, dh, d_sums});
                     });
  }

  int output_weights() const { return hidden_weights() + 1; }
  int output_bias() const { return hidden_weights() + 2; }
  Indices all_units() const { return {hidden_.count(), kCellCost}; }

  Blob hidden_;
  Blob output_sums_;  // Only its diff is used.
};
REGISTER_LAYER("RNN", RnnLayer);

}  // namespace
}  // namespace framework
