// The passes of one layer's convolution, each by the first method that takes it, or on the GPU by the fastest.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "framework/compute/convolution/method.hpp"
#include "framework/core/buffer.hpp"
#include "framework/kit/role.hpp"

namespace framework {

class Convolver {
 public:
  Convolver();

  // Returns whether the context's convolutions run on tensor cores, as they can even in fp32.
  static bool UsesTensorCores(const LayerContext& context);
  // Returns whether some method takes channels-last blobs of the net's precision. If not, they have to be plain fp32.
  static bool TakesFastFormats(const LayerContext& context, int spatial_axes);
  // Returns whether x has so few channels that it is best left in plain fp32, whatever the format of y.
  static bool PrefersPlainInput(const LayerContext& context, const ConvolutionGeometry& geometry);

  Footprint footprint(const ConvolutionProblem& problem, const Blob& weights) const;

  // Returns whether the forward pass of this problem may be given `filter_scales`.
  bool ScalesFilters(const ConvolutionProblem& problem) const;

  // These have the contracts of ConvolutionMethod's passes, and throw if no method takes the problem.
  void Forward(const ConvolutionProblem& problem, Buffer& x, const Blob& weights, const Epilogue& epilogue, Buffer& y);
  void BackwardData(const ConvolutionProblem& problem, Buffer& dy, const Blob& weights, Buffer& dx);
  void BackwardFilter(const ConvolutionProblem& problem, Buffer& x, Buffer& dy, Blob& weights);

  // Reads the diff of y. It overwrites the diff of x if `propagate_down`, and adds to the weights' diff if they learn.
  void Backward(const ConvolutionProblem& problem, Workspace& side_workspace, Blob& x, bool propagate_down,
                const Operand& weights, const Blob& y);

 private:
  // Does the pass by one method. With `is_trial` it is being timed, and has to leave no trace if it runs again.
  using Attempt = std::function<bool(ConvolutionMethod& method, const ConvolutionProblem& problem, bool is_trial)>;

  void Run(const ConvolutionProblem& problem, ConvolutionPass pass, const Epilogue& epilogue,
           const Attempt& attempt) const;
  bool RunFastest(const ConvolutionProblem& problem, ConvolutionPass pass, const Epilogue& epilogue,
                  const Attempt& attempt) const;

  std::vector<std::unique_ptr<ConvolutionMethod>> methods_;
};

// Runs the jobs that compute a layer's two gradients, of which either may be empty. On the GPU small ones run side by
// side, and the second then gets `side_workspace`.
using GradientJob = std::function<void(const ConvolutionProblem&)>;
void RunGradientJobs(const ConvolutionProblem& problem, Workspace& side_workspace, const GradientJob& to_input,
                     const GradientJob& to_weights);

}  // namespace framework
