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
  Format format;  // Of x, w and y alike.
  bool tensor_cores;
};

// Overwrites the one of x, w and y that the pass computes. False if cuDNN cannot do it.
bool Convolve(const ConvolutionJob& job, const void* x, const void* w, const void* y, Workspace& workspace);

// What follows a forward pass in the same kernel. The arrays have the job's element type.
struct FusedEpilogue {
  const void* bias = nullptr;
  const void* residual = nullptr;  // Optional.
  bool relu = false;
};

// Calls `unfused` instead, if cuDNN has no such kernel or only slower ones.
void ConvolveFused(const ConvolutionJob& job, const void* x, const void* w, const FusedEpilogue& epilogue, void* y,
                   Workspace& workspace, const std::function<void()>& unfused);

// Whether cuDNN has a precompiled engine on the card that `device_profile` describes. Needs no GPU.
bool HasEngine(const ConvolutionJob& job, const FusedEpilogue& epilogue, const std::string& device_profile);

}  // namespace framework::gpu
