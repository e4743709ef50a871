#include "framework/compute/convolution/convolver.hpp"

#include "framework/compute/convolution/space_to_depth.hpp"
#include "framework/compute/side_by_side.hpp"
#include "framework/error.hpp"

namespace framework {

// The methods of both devices, the most specialised first.
Convolver::Convolver() {
  methods_.push_back(MakeSpaceToDepthMethod());
  methods_.push_back(MakeWinogradMethod());
  methods_.push_back(MakePointwiseMethod());
  methods_.push_back(MakeDirectMethod());
  if constexpr (kWithOnednn) methods_.push_back(MakeOnednnMethod());
  methods_.push_back(MakeDepthwiseMethod());
  if constexpr (kWithCudnn) methods_.push_back(MakeCudnnMethod());
  methods_.push_back(MakeIm2colMethod());
}

bool Convolver::TakesFastFormats(const LayerContext& context, int spatial_axes) {
  if (spatial_axes > 3) return false;
  return context.device() == Device::kGpu ? kWithCudnn : kWithOnednn || context.tensor_cores();
}

bool Convolver::PrefersPlainInput(const LayerContext& context, const ConvolutionGeometry& geometry) {
  return context.tensor_cores() && TakesFastFormats(context, geometry.num_axes) && SuitsSpaceToDepth(geometry);
}

Footprint Convolver::footprint(const ConvolutionProblem& problem, const Blob& weights) const {
  for (const auto& method : methods_) {
    if (method->Supports(problem, ConvolutionPass::kForward)) return method->footprint(problem, weights);
  }
  return {};
}

void Convolver::Forward(const ConvolutionProblem& problem, Buffer& x, const Blob& weights, const Epilogue& epilogue,
                        Buffer& y) {
  Run(problem, ConvolutionPass::kForward,
      [&](ConvolutionMethod& method) { return method.Forward(problem, x, weights, epilogue, y); });
}

void Convolver::BackwardData(const ConvolutionProblem& problem, Buffer& dy, const Blob& weights, Buffer& dx) {
  Run(problem, ConvolutionPass::kData,
      [&](ConvolutionMethod& method) { return method.BackwardData(problem, dy, weights, dx); });
}

void Convolver::BackwardFilter(const ConvolutionProblem& problem, Buffer& x, Buffer& dy, Blob& weights) {
  Run(problem, ConvolutionPass::kFilter,
      [&](ConvolutionMethod& method) { return method.BackwardFilter(problem, x, dy, weights); });
}

void Convolver::Backward(const ConvolutionProblem& problem, Workspace& side_workspace, Blob& x, bool propagate_down,
                         const Operand& weights, const Blob& y) {
  const GradientJob to_input = [&](const ConvolutionProblem& p) {
    BackwardData(p, *y.diff_buffer(), *weights.blob, *x.diff_buffer());
  };
  const GradientJob to_weights = [&](const ConvolutionProblem& p) {
    BackwardFilter(p, *x.data_buffer(), *y.diff_buffer(), *weights.blob);
  };
  RunGradientJobs(problem, side_workspace, propagate_down ? to_input : nullptr, weights.learns ? to_weights : nullptr);
}

void Convolver::Run(const ConvolutionProblem& problem, ConvolutionPass pass,
                    const std::function<bool(ConvolutionMethod&)>& attempt) const {
  if (problem.geometry.batch == 0) return;
  for (const auto& method : methods_) {
    if (method->Supports(problem, pass) && attempt(*method)) return;
  }
  throw Error("cuDNN has no engine for this convolution in this precision; use fp32");
}

void RunGradientJobs(const ConvolutionProblem& problem, Workspace& side_workspace, const GradientJob& to_input,
                     const GradientJob& to_weights) {
  // Larger jobs fill the GPU alone, and get in each other's way.
  constexpr std::int64_t kMostMultiplications = 4'000'000'000;
  const bool is_small = problem.y_extent().count() <= kMostMultiplications / problem.geometry.filter_size();
  if (problem.device == Device::kGpu && is_small && to_input && to_weights) {
    ConvolutionProblem beside = problem;
    beside.workspace = &side_workspace;
    SideBySide([&] { to_input(problem); }, [&] { to_weights(beside); });
    return;
  }
  if (to_input) to_input(problem);
  if (to_weights) to_weights(problem);
}

}  // namespace framework
