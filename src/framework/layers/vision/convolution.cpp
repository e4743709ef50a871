// Convolution (strictly, cross-correlation) over any number of spatial axes.
#include "framework/layers/vision/convolution_base.hpp"

namespace framework {
namespace {

class ConvolutionLayer : public ConvolutionBase {
 public:
  ConvolutionLayer() : ConvolutionBase(/*transposed=*/false) {}

 private:
  Traits traits() const final {
    Traits traits = ConvolutionBase::traits();
    if (IsOrdinary() && Convolver::PrefersPlainInput(context(), geometry())) traits.formatted_bottoms = 0;
    return traits;
  }

  Role role() const final { return IsOrdinary() ? Role{ConvolutionRole{&geometry(), weights(), bias()}} : Role{}; }

  void Forward(Device device, const Blobs& bottom, const Blobs& top) final {
    for (std::size_t i = 0; i < top.size(); ++i) {
      convolver().Forward(ProblemOf(device, *bottom[i], *top[i]), *bottom[i]->data_buffer(), *weights().blob,
                          {.bias = bias().blob}, *top[i]->data_buffer());
    }
  }

  void Backward(Device device, const Blobs& top, const std::vector<bool>& propagate_down, const Blobs& bottom) final {
    for (std::size_t i = 0; i < top.size(); ++i) {
      BackwardBias(device, *top[i]);
      convolver().Backward(ProblemOf(device, *bottom[i], *top[i]), context().side_workspace(), *bottom[i],
                           propagate_down[i], weights(), *top[i]);
    }
  }

  bool IsOrdinary() const { return param().bottom_size() == 1 && channel_axis() == 1; }
};
REGISTER_LAYER("Convolution", ConvolutionLayer);

// Two forks have a type for a Convolution that has a group for each channel.
class ConvolutionDepthwiseLayer final : public ConvolutionLayer {
  std::int64_t Groups() const override { return fields().has_group() ? fields().group() : inputs(); }
};
REGISTER_LAYER("ConvolutionDepthwise", ConvolutionDepthwiseLayer);
using DepthwiseConvolutionLayer = ConvolutionDepthwiseLayer;
REGISTER_LAYER("DepthwiseConvolution", DepthwiseConvolutionLayer);

}  // namespace
}  // namespace framework
