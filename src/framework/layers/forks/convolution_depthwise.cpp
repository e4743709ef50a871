// ConvolutionDepthwise is a Convolution whose `group` defaults to the number of input channels. Another fork calls the
// same layer DepthwiseConvolution.
#include "framework/layers/vision/convolution.hpp"

namespace framework {
namespace {

class ConvolutionDepthwiseLayer final : public ConvolutionLayer {
  std::int64_t Groups() const override { return fields().has_group() ? fields().group() : inputs(); }
};
REGISTER_LAYER("ConvolutionDepthwise", ConvolutionDepthwiseLayer);

using DepthwiseConvolutionLayer = ConvolutionDepthwiseLayer;
REGISTER_LAYER("DepthwiseConvolution", DepthwiseConvolutionLayer);

}  // namespace
}  // namespace framework
