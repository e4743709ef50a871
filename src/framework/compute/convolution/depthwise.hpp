// Convolution of each channel with a filter of its own. cuDNN's good kernels for this compile at run time, a second or
// more for each shape and pass, and its others are very slow.
#pragma once

#include "framework/compute/convolution/convolver.hpp"

namespace framework {

bool IsDepthwise(const ConvolutionGeometry& geometry);

// These have the contracts of Convolver's passes.
void DepthwiseForward(const Convolver& convolver, Buffer& x, const Blob& weights, const Epilogue& epilogue, Buffer& y);
void DepthwiseBackwardData(const Convolver& convolver, Buffer& dy, const Blob& weights, Buffer& dx);
void DepthwiseBackwardFilter(const Convolver& convolver, Buffer& x, Buffer& dy, Blob& master);

}  // namespace framework
