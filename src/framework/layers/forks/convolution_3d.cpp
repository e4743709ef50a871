// Convolution3D is C3D's Convolution over (N, C, frames, H, W), whose bias has five axes.
#include "framework/layers/vision/convolution.hpp"

namespace framework {
namespace {

class Convolution3DLayer final : public ConvolutionLayer {
  Shape BiasShape() const override { return {1, 1, 1, 1, fields().num_output()}; }
};
REGISTER_LAYER("Convolution3D", Convolution3DLayer);

}  // namespace
}  // namespace framework
