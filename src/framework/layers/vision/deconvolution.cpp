// Deconvolution is the transpose of a convolution: its forward pass is a convolution's backward pass, and the reverse.
//
// In two dimensions the weights are (C, num_output / group, kernel_h, kernel_w). Along each spatial axis the top's size
// is stride (size - 1) + dilation (kernel - 1) + 1 - 2 pad.
#include "framework/compute/bias.hpp"
#include "framework/layers/vision/convolution_base.hpp"

namespace framework {
namespace {

class DeconvolutionLayer final : public ConvolutionBase {
 public:
  DeconvolutionLayer() : ConvolutionBase(/*transposed=*/true) {}

 private:
  void Forward(Device device, const Blobs& bottom, const Blobs& top) override {
    for (std::size_t i = 0; i < top.size(); ++i) {
      convolver().BackwardData(ProblemOf(device, *bottom[i], *top[i]), *bottom[i]->data_buffer(), *weights().blob,
                               *top[i]->data_buffer());
      if (bias().blob != nullptr) AddBias(device, *bias().blob, top[i]->ExtentAround(channel_axis(), device), *top[i]);
    }
  }

  void Backward(Device device, const Blobs& top, const std::vector<bool>& propagate_down,
                const Blobs& bottom) override {
    for (std::size_t i = 0; i < top.size(); ++i) {
      BackwardBias(device, *top[i]);
      const GradientJob to_input = [&](const ConvolutionProblem& problem) {
        convolver().Forward(problem, *top[i]->diff_buffer(), *weights().blob, {}, *bottom[i]->diff_buffer());
      };
      const GradientJob to_weights = [&](const ConvolutionProblem& problem) {
        convolver().BackwardFilter(problem, *top[i]->diff_buffer(), *bottom[i]->data_buffer(), *weights().blob);
      };
      RunGradientJobs(ProblemOf(device, *bottom[i], *top[i]), context().side_workspace(),
                      propagate_down[i] ? to_input : nullptr, weights().learns ? to_weights : nullptr);
    }
  }
};
REGISTER_LAYER("Deconvolution", DeconvolutionLayer);

}  // namespace
}  // namespace framework
