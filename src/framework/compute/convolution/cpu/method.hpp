// What the CPU's fast convolutions have in common. Their images are channels-last fp32, and their weights plain.
#pragma once

#include <cmath>
#include <cstdint>
#include <optional>

#include "framework/compute/convolution/method.hpp"
#include "framework/core/buffer.hpp"

namespace framework::cpu {

// A method keeps the weights in an arrangement of its own until their version changes.
struct Filters {
  const float* values;
  std::uint64_t version;
  const float* scales = nullptr;  // A factor for each filter.

  float ScaleOf(std::int64_t filter) const { return scales != nullptr ? scales[filter] : 1; }
};

// An Epilogue as the CPU's loops use it. They apply a ReLU or a ReLU6 as they store each vector, and any other
// activation to each piece of the result while that is still in the cache.
struct HostEpilogue {
  const float* bias = nullptr;
  const float* residual = nullptr;
  std::optional<activations::Relu> relu;
  float ceiling = INFINITY;  // It applies after `relu`.
  const Activation* other_activation = nullptr;

  void ActivateStored(float* y, std::int64_t count) const {
    if (other_activation != nullptr) Activate(*other_activation, y, count);
  }
  static void Activate(const Activation& activation, float* y, std::int64_t count);
};

class Method : public ConvolutionMethod {
 public:
  bool ScalesFilters() const override { return true; }
  bool Supports(const ConvolutionProblem& problem, ConvolutionPass pass) const final;
  bool Forward(const ConvolutionProblem& problem, Buffer& x, const Blob& weights, const Epilogue& epilogue,
               Buffer& y) final;
  bool BackwardData(const ConvolutionProblem& problem, Buffer& dy, const Blob& weights, Buffer& dx) final;
  bool BackwardFilter(const ConvolutionProblem& problem, Buffer& x, Buffer& dy, Blob& weights) final;

 private:
  // These are the same passes on plain arrays. A method that has only a forward pass need not override the last two.
  virtual bool Suits(const ConvolutionGeometry& geometry, ConvolutionPass pass) const = 0;
  virtual bool RunForward(const ConvolutionGeometry& geometry, const float* x, const Filters& filters,
                          const HostEpilogue& epilogue, float* y, Workspace& workspace) = 0;
  virtual bool RunBackwardData(const ConvolutionGeometry& /*geometry*/, const float* /*dy*/, const Filters& /*filters*/,
                               float* /*dx*/, Workspace& /*workspace*/) {
    return false;
  }
  virtual bool RunBackwardFilter(const ConvolutionGeometry& /*geometry*/, const float* /*x*/, const float* /*dy*/,
                                 float* /*dw*/, Workspace& /*workspace*/) {
    return false;
  }
};

}  // namespace framework::cpu
