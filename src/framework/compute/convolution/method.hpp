// One way to compute a convolution. convolver.cpp lists the methods.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "framework/blob.hpp"
#include "framework/compute/epilogue.hpp"
#include "framework/core/buffer.hpp"
#include "framework/kit/context.hpp"
#include "framework/kit/convolution_geometry.hpp"
#include "framework/traits.hpp"

namespace framework {

struct ConvolutionProblem {
  Device device = Device::kCpu;
  ConvolutionGeometry geometry;
  Format x_format;  // This equals y's format, unless Convolver::PrefersPlainInput holds.
  Format y_format;
  bool tensor_cores = false;
  Workspace* workspace = nullptr;
  int variant = 0;                      // One of the method's Variants.
  const Blob* filter_scales = nullptr;  // A factor for each filter, in the forward pass of a method that ScalesFilters.

  // Returns the problem of a layer with these blobs.
  static ConvolutionProblem Of(Device device, const ConvolutionGeometry& geometry, LayerContext& context, const Blob& x,
                               const Blob& y) {
    return {device, geometry, x.format(device), y.format(device), context.tensor_cores(), &context.workspace()};
  }

  // Returns the extent of y in memory, around its channels.
  Extent y_extent() const {
    const ConvolutionGeometry& g = geometry;
    if (y_format.layout == Layout::kPlain) return {g.batch, g.out_channels, g.out_area()};
    return {g.batch * g.out_area(), g.out_channels, 1};
  }
};

// Returns one line of text that tells the problem from any other.
std::string KeyOf(const ConvolutionProblem& problem, ConvolutionPass pass);

// One of the ways in which a method can do a pass, such as a size of tile.
struct Variant {
  int id = 0;
  bool is_likely_best = false;
};

// A method serves one layer, and keeps what it derives from that layer's weights until they change. A pass returns
// false if the library behind it turns the problem down after all, and the next method then gets it.
class ConvolutionMethod {
 public:
  ConvolutionMethod() = default;
  ConvolutionMethod(const ConvolutionMethod&) = delete;
  ConvolutionMethod& operator=(const ConvolutionMethod&) = delete;
  virtual ~ConvolutionMethod() = default;

  // Neither of these needs the device.
  virtual bool Supports(const ConvolutionProblem& problem, ConvolutionPass pass) const = 0;
  virtual Footprint footprint(const ConvolutionProblem& /*problem*/, const Blob& /*weights*/) const { return {}; }

  // A method that rearranges the weights anyway can scale them as it does so, which saves a copy of them.
  virtual bool ScalesFilters() const { return false; }

  // On the GPU, the variants of all the methods that support a problem are timed against each other. A method without
  // any is not timed, and gets every problem that it is the first to support.
  virtual std::vector<Variant> Variants(const ConvolutionProblem& /*problem*/, ConvolutionPass /*pass*/) const {
    return {};
  }
  // Frees what it has derived for a pass, which another method has won.
  virtual void Release(ConvolutionPass /*pass*/) {}

  virtual bool Forward(const ConvolutionProblem& problem, Buffer& x, const Blob& weights, const Epilogue& epilogue,
                       Buffer& y) = 0;
  virtual bool BackwardData(const ConvolutionProblem& problem, Buffer& dy, const Blob& weights, Buffer& dx) = 0;
  // Adds to the weights' diff, which is plain fp32.
  virtual bool BackwardFilter(const ConvolutionProblem& problem, Buffer& x, Buffer& dy, Blob& weights) = 0;
};

std::unique_ptr<ConvolutionMethod> MakeSpaceToDepthMethod();
std::unique_ptr<ConvolutionMethod> MakeWinogradMethod();
std::unique_ptr<ConvolutionMethod> MakeNarrowGroupsMethod();
std::unique_ptr<ConvolutionMethod> MakeIndirectMethod();
std::unique_ptr<ConvolutionMethod> MakeDirectMethod();
std::unique_ptr<ConvolutionMethod> MakeOnednnMethod();
std::unique_ptr<ConvolutionMethod> MakeDepthwiseMethod();
std::unique_ptr<ConvolutionMethod> MakeImplicitGemmMethod();
std::unique_ptr<ConvolutionMethod> MakeCudnnMethod();
std::unique_ptr<ConvolutionMethod> MakeIm2colMethod();

}  // namespace framework
