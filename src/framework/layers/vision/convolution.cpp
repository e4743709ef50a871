// Convolution computes y = W * x + b, where * is cross-correlation over any number of spatial axes.
//
// In two dimensions x is (N, C, H, W), and the weights are (num_output, C / group, kernel_h, kernel_w). Along each
// spatial axis the top's size is (size + 2 pad - dilation (kernel - 1) - 1) / stride + 1, rounded down. Several bottoms
// share the weights, and each has its own top.
#include "framework/layers/vision/convolution.hpp"

namespace framework {

Traits ConvolutionLayer::traits() const {
  Traits traits = ConvolutionBase::traits();
  if (IsOrdinary() && Convolver::PrefersPlainInput(context(), geometry())) traits.formatted_bottoms = 0;
  return traits;
}

Role ConvolutionLayer::role() const {
  return IsOrdinary() ? Role{ConvolutionRole{&geometry(), weights(), bias()}} : Role{};
}

void ConvolutionLayer::Forward(Device device, const Blobs& bottom, const Blobs& top) {
  for (std::size_t i = 0; i < top.size(); ++i) {
    convolver().Forward(ProblemOf(device, *bottom[i], *top[i]), *bottom[i]->data_buffer(), *weights().blob,
                        {.bias = bias().blob}, *top[i]->data_buffer());
  }
}

void ConvolutionLayer::Backward(Device device, const Blobs& top, const std::vector<bool>& propagate_down,
                                const Blobs& bottom) {
  for (std::size_t i = 0; i < top.size(); ++i) {
    BackwardBias(device, *top[i]);
    convolver().Backward(ProblemOf(device, *bottom[i], *top[i]), context().side_workspace(), *bottom[i],
                         propagate_down[i], weights(), *top[i]);
  }
}

REGISTER_LAYER("Convolution", ConvolutionLayer);

}  // namespace framework
