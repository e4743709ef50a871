// The Convolution layer, declared here so that a fork's variant can derive from it.
#pragma once

#include <vector>

#include "framework/layers/vision/convolution_base.hpp"

namespace framework {

class ConvolutionLayer : public ConvolutionBase {
 public:
  ConvolutionLayer() : ConvolutionBase(/*transposed=*/false) {}

 private:
  Traits traits() const final;
  Role role() const final;
  void Forward(Device device, const Blobs& bottom, const Blobs& top) final;
  void Backward(Device device, const Blobs& top, const std::vector<bool>& propagate_down, const Blobs& bottom) final;

  // Whether the layer has one bottom, with its channels on axis 1. Only such a convolution is fused.
  bool IsOrdinary() const { return param().bottom_size() == 1 && channel_axis() == 1; }
};

}  // namespace framework
