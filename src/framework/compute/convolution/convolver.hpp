// The three passes of a convolution on either device. Channels-last images on the CPU go to a HostConvolution.
// Otherwise it is by our own kernels if it is depthwise, and through cuDNN where that can. The rest is im2col and
// matrix products.
#pragma once

#include "framework/blob.hpp"
#include "framework/compute/epilogue.hpp"
#include "framework/compute/host_convolution.hpp"
#include "framework/compute/weight_cache.hpp"
#include "framework/core/convolution_geometry.hpp"

namespace framework {

struct Convolver {
  Device device;
  ConvolutionGeometry geometry;
  Format format;  // Of x and y, and on the GPU of the weights. Plain fp32, unless Accelerated().
  bool tensor_cores;
  Workspace& workspace;
  HostConvolution* host = nullptr;

  // Whether other formats than plain fp32 can be used.
  static bool Accelerated(Device device, int spatial_axes);

  void Forward(Buffer& x, const Blob& weights, Buffer& y) const;
  // The same with an epilogue, in one kernel where there is a good one. cuDNN takes the bias in its own format.
  void Forward(Buffer& x, const Blob& weights, const Epilogue& epilogue, WeightCache& bias, Blob& y) const;
  void BackwardData(Buffer& dy, const Blob& weights, Buffer& dx) const;
  // Adds to the diff of the fp32 `master`.
  void BackwardFilter(Buffer& x, Buffer& dy, Blob& master) const;
};

}  // namespace framework
