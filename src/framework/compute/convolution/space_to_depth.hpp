// The first convolution of a net, made fit for tensor cores, which want channels in multiples of 8.
//
// With stride s, each s x s block of pixels becomes one pixel with s^2 times the channels, and the filters likewise.
// The same sums are then a convolution with stride 1: 7 x 7 over 3 channels turns into 4 x 4 over 16.
#pragma once

#include "framework/kit/convolution_geometry.hpp"

namespace framework {

bool SuitsSpaceToDepth(const ConvolutionGeometry& geometry);

}  // namespace framework
