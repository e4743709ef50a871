// What the CPU's fast convolutions have in common. Their images are channels-last fp32, and their weights plain.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "framework/buffer.hpp"
#include "framework/core/convolution_geometry.hpp"

namespace framework::cpu {

// A method keeps the weights in an arrangement of its own until their version changes.
struct Filters {
  const float* values;
  std::uint64_t version;
};

// y = relu(convolution + bias + residual). Each part is optional.
struct Tail {
  const float* bias = nullptr;
  const float* residual = nullptr;
  std::optional<float> negative_slope;
};

// One way to compute one layer's convolutions. A pass returns false if it is better left to another method.
class ConvolutionMethod {
 public:
  ConvolutionMethod() = default;
  ConvolutionMethod(const ConvolutionMethod&) = delete;
  ConvolutionMethod& operator=(const ConvolutionMethod&) = delete;
  virtual ~ConvolutionMethod() = default;

  virtual bool Forward(const ConvolutionGeometry& geometry, const float* x, const Filters& filters, const Tail& tail,
                       float* y, Workspace& workspace) = 0;
  virtual bool BackwardData(const ConvolutionGeometry& geometry, const float* dy, const Filters& filters, float* dx,
                            Workspace& workspace) = 0;
  // Adds to `dw`.
  virtual bool BackwardFilter(const ConvolutionGeometry& geometry, const float* x, const float* dy, float* dw,
                              Workspace& workspace) = 0;
};

std::unique_ptr<ConvolutionMethod> MakeWinogradMethod();
std::unique_ptr<ConvolutionMethod> MakePointwiseMethod();
std::unique_ptr<ConvolutionMethod> MakeDirectMethod();
std::unique_ptr<ConvolutionMethod> MakeOnednnMethod();

}  // namespace framework::cpu
