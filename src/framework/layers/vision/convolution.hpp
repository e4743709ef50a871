// Convolution, doing the work of the layers that follow it too.
#pragma once

#include <memory>
#include <optional>

#include "framework/layer.hpp"

namespace framework {

// What follows a Convolution, in this order. Each part is optional. Only a ReLU allows for a backward pass, which then
// overwrites the top's diff.
struct ConvolutionTail {
  const Layer* batch_norm = nullptr;    // With stored statistics.
  const Layer* scale = nullptr;         // After that, with a parameter for each channel.
  bool adds_residual = false;           // An Eltwise sum, whose other operand is bottom 1.
  std::optional<float> negative_slope;  // A ReLU.
};

// Whether the layer is our Convolution, with its channels along axis 1.
bool IsFusibleConvolution(const Layer& layer);
// A layer that uses the parameters of `convolution` and of the tail. The declared layers check the shapes.
std::shared_ptr<Layer> FuseConvolution(const Layer& convolution, const ConvolutionTail& tail);

}  // namespace framework
