// BatchNorm, by itself or doing the work of the layers that follow it too.
#pragma once

#include <memory>
#include <optional>

#include "framework/layer.hpp"

namespace framework {

// Whether a BatchNorm layer measures each batch, or else relies on its stored statistics.
bool UsesBatchStatistics(const Layer& batch_norm);

// What follows a BatchNorm, in this order. Each part is optional.
struct BatchNormTail {
  const Layer* scale = nullptr;  // A Scale with a parameter for each channel.
  bool scale_needs_backward = false;
  bool adds_residual = false;           // An Eltwise sum, whose other operand is bottom 1.
  std::optional<float> negative_slope;  // A ReLU.
  bool needs_backward = true;
};

// A layer that uses the parameters of `batch_norm` and of the tail's Scale. It may have two tops, which stand for those
// of a Split after the tail. The declared layers check the shapes.
std::shared_ptr<Layer> FuseBatchNorm(const Layer& batch_norm, const BatchNormTail& tail);

}  // namespace framework
