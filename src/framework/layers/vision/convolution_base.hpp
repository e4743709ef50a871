// The base of Convolution and Deconvolution, which checks their fields and sets up their parameters and shapes. Each
// layer is the transpose of the other, so the forward pass of one is the backward pass of the other.
#pragma once

#include <cstdint>

#include "framework/compute/convolution/convolver.hpp"
#include "framework/kit/portable_layer.hpp"
#include "framework/layers/vision/window_fields.hpp"

namespace framework {

class ConvolutionBase : public PortableLayer {
 public:
  Arity arity() const final { return {.min_bottoms = 1, .min_tops = 1}; }
  Traits traits() const override;
  Footprint footprint(const Blobs& bottom, const Blobs& top) const final;
  double operations(const Blobs& bottom, const Blobs& top) const final;
  void LayerSetUp(const Blobs& bottom, const Blobs& top) final;
  void Reshape(const Blobs& bottom, const Blobs& top) final;

 protected:
  explicit ConvolutionBase(bool transposed) : transposed_(transposed) {}

  const caffe::ConvolutionParameter& fields() const { return param().convolution_param(); }
  std::int64_t inputs() const { return inputs_; }
  int channel_axis() const { return window_.channel_axis(); }
  const ConvolutionGeometry& geometry() const { return geometry_; }
  Operand weights() const { return OperandAt(0); }
  Operand bias() const { return OperandAt(1); }
  Convolver& convolver() { return convolver_; }

  ConvolutionProblem ProblemOf(Device device, const Blob& bottom, const Blob& top) const;
  void BackwardBias(Device device, const Blob& top) const;

 private:
  virtual std::int64_t Groups() const { return fields().group(); }
  virtual Shape BiasShape() const { return {fields().num_output()}; }
  void FitGeometry(const Blobs& bottom);

  bool transposed_;
  WindowFields window_;
  std::int64_t inputs_ = 0;
  ConvolutionGeometry geometry_;
  Convolver convolver_;
};

}  // namespace framework
