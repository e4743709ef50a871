// Convolution through cuDNN.
#pragma once

#include <functional>
#include <string>

#include "framework/format.hpp"
#include "framework/kit/convolution_geometry.hpp"
#include "framework/kit/workspace.hpp"

namespace framework::gpu {

struct ConvolutionJob {
  ConvolutionPass pass;
  ConvolutionGeometry geometry;
  Format format;  // x, w and y all have this format.
  bool tensor_cores;
  std::string key;  // One line of text that identifies the fields above.
};

// Overwrites whichever of x, w and y the pass computes. Returns false if cuDNN cannot do it.
bool Convolve(const ConvolutionJob& job, const void* x, const void* w, const void* y, Workspace& workspace);

// What follows a forward pass in the same kernel. The arrays have the job's element type.
struct FusedEpilogue {
  const void* bias = nullptr;
  const void* residual = nullptr;  // This may be null.
  bool relu = false;
};

// Calls `unfused` instead, if cuDNN has no such kernel or only slower ones.
void ConvolveFused(const ConvolutionJob& job, const void* x, const void* w, const FusedEpilogue& epilogue, void* y,
                   Workspace& workspace, const std::function<void()>& unfused);

// Returns whether cuDNN has a precompiled engine for the card that `device_profile` describes. It needs no GPU.
bool HasEngine(const ConvolutionJob& job, const FusedEpilogue& epilogue, const std::string& device_profile);

}  // namespace framework::gpu
