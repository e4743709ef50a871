// Convolution through cuDNN.
#pragma once

#include <string>

#include "framework/buffer.hpp"
#include "framework/core/convolution_geometry.hpp"

namespace framework::gpu {

struct ConvolutionJob {
  ConvolutionPass pass;
  ConvolutionGeometry geometry;
  Format format;  // Of x, w and y alike.
  bool tensor_cores;
};

// Overwrites the one of x, w and y that the pass computes. False if cuDNN cannot do it.
bool Convolve(const ConvolutionJob& job, const void* x, const void* w, const void* y, Workspace& workspace);

// Whether cuDNN has an engine for the job on the card that `device_profile` describes. Needs no GPU.
bool HasEngine(const ConvolutionJob& job, const std::string& device_profile);

}  // namespace framework::gpu
