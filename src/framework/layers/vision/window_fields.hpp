// Reads and checks the kernel size, stride, pad and dilation of a convolution_param, for Convolution, Deconvolution and
// Im2col.
#pragma once

#include <string>

#include "framework/kit/convolution_geometry.hpp"
#include "framework/layer.hpp"

namespace framework {

class WindowFields {
 public:
  WindowFields() = default;
  // `channel_axis` is an axis of the bottom. The axes after it are spatial.
  WindowFields(const Layer& layer, const Blob& bottom, int channel_axis);

  int channel_axis() const { return channel_axis_; }
  int spatial_axes() const { return spatial_axes_; }
  Shape kernel_shape() const;

  // Returns the geometry for this bottom, with the channels and groups left for the caller to set. With `transposed`
  // the bottom is the convolution's output, as in a deconvolution. `described` names the bottom in errors.
  ConvolutionGeometry Fit(const Layer& layer, const Blob& bottom, const std::string& described, bool transposed) const;
  Shape TopShape(const Blob& bottom, const ConvolutionGeometry& geometry, std::int64_t channels, bool transposed) const;

 private:
  int channel_axis_ = 1;
  int spatial_axes_ = 0;
  ConvolutionGeometry window_;
};

}  // namespace framework
