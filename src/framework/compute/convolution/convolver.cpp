#include "framework/compute/convolution/convolver.hpp"

#include <algorithm>
#include <optional>
#include <string>
#include <utility>

#include "framework/compute/convolution/space_to_depth.hpp"
#include "framework/compute/side_by_side.hpp"
#include "framework/error.hpp"
#include "framework/gpu/tensor_cores.hpp"
#include "framework/gpu/tuning.hpp"

namespace framework {
namespace {

std::string KeyOf(const Epilogue& epilogue) {
  const std::optional<activations::Relu> relu = epilogue.activation.relu();
  const char* activation = relu && relu->negative_slope == 0 ? " relu" : " activation";
  return Text(epilogue.bias != nullptr ? " bias" : "", epilogue.activation.is_identity() ? "" : activation,
              epilogue.residual != nullptr ? " add" : "", epilogue.residual_comes_last ? " last" : "");
}

}  // namespace

// The methods of both devices, the most specialised first.
Convolver::Convolver() {
  methods_.push_back(MakeSpaceToDepthMethod());
  methods_.push_back(MakeWinogradMethod());
  methods_.push_back(MakeNarrowGroupsMethod());
  methods_.push_back(MakeIndirectMethod());
  methods_.push_back(MakeDirectMethod());
  if constexpr (kWithOnednn) methods_.push_back(MakeOnednnMethod());
  methods_.push_back(MakeDepthwiseMethod());
  if constexpr (kWithCudnn) methods_.push_back(MakeCudnnMethod());
  if constexpr (kWithCuda) methods_.push_back(MakeImplicitGemmMethod());
  methods_.push_back(MakeIm2colMethod());
}

bool Convolver::UsesTensorCores(const LayerContext& context) {
  if (context.tensor_cores()) return true;
  return kWithCudnn && context.device() == Device::kGpu && gpu::TensorCoresInUse().beat_fp32_when_split;
}

bool Convolver::TakesFastFormats(const LayerContext& context, int spatial_axes) {
  // In fp32 on the GPU, only the implicit GEMM gains by channels-last blobs, and it takes two axes.
  if (spatial_axes > (context.device() == Device::kGpu && !context.tensor_cores() ? 2 : 3)) return false;
  return context.device() == Device::kGpu ? kWithCudnn : kWithOnednn || context.tensor_cores();
}

bool Convolver::PrefersPlainInput(const LayerContext& context, const ConvolutionGeometry& geometry) {
  return UsesTensorCores(context) && TakesFastFormats(context, geometry.num_axes) && SuitsSpaceToDepth(geometry);
}

Footprint Convolver::footprint(const ConvolutionProblem& problem, const Blob& weights) const {
  for (const auto& method : methods_) {
    if (method->Supports(problem, ConvolutionPass::kForward)) return method->footprint(problem, weights);
  }
  return {};
}

bool Convolver::ScalesFilters(const ConvolutionProblem& problem) const {
  for (const auto& method : methods_) {
    if (method->Supports(problem, ConvolutionPass::kForward)) return method->ScalesFilters();
  }
  return false;
}

void Convolver::Forward(const ConvolutionProblem& problem, Buffer& x, const Blob& weights, const Epilogue& epilogue,
                        Buffer& y) {
  Run(problem, ConvolutionPass::kForward, epilogue, [&](ConvolutionMethod& method, const ConvolutionProblem& p, bool) {
    return method.Forward(p, x, weights, epilogue, y);
  });
}

void Convolver::BackwardData(const ConvolutionProblem& problem, Buffer& dy, const Blob& weights, Buffer& dx) {
  Run(problem, ConvolutionPass::kData, {}, [&](ConvolutionMethod& method, const ConvolutionProblem& p, bool) {
    return method.BackwardData(p, dy, weights, dx);
  });
}

void Convolver::BackwardFilter(const ConvolutionProblem& problem, Buffer& x, Buffer& dy, Blob& weights) {
  std::optional<Blob> stand_in;  // Trials add to its gradient.
  Run(problem, ConvolutionPass::kFilter, {},
      [&](ConvolutionMethod& method, const ConvolutionProblem& p, bool is_trial) {
        if (is_trial && !stand_in) stand_in.emplace(weights.shape());
        return method.BackwardFilter(p, x, dy, is_trial ? *stand_in : weights);
      });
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

void Convolver::Run(const ConvolutionProblem& problem, ConvolutionPass pass, const Epilogue& epilogue,
                    const Attempt& attempt) const {
  if (problem.geometry.batch == 0) return;
  bool has_competed = false;
  for (const auto& method : methods_) {
    if (!method->Supports(problem, pass)) continue;
    const std::vector<Variant> variants = method->Variants(problem, pass);
    if (!variants.empty() && !std::exchange(has_competed, true) && RunFastest(problem, pass, epilogue, attempt)) return;
    ConvolutionProblem first_variant = problem;
    first_variant.variant = variants.empty() ? 0 : variants.front().id;
    if (attempt(*method, first_variant, /*is_trial=*/false)) return;
  }
  throw Error("cuDNN has no engine for this convolution in this precision; use fp32");
}

bool Convolver::RunFastest(const ConvolutionProblem& problem, ConvolutionPass pass, const Epilogue& epilogue,
                           const Attempt& attempt) const {
  std::vector<std::pair<ConvolutionMethod*, Variant>> ways;
  for (const auto& method : methods_) {
    if (!method->Supports(problem, pass)) continue;
    for (const Variant& variant : method->Variants(problem, pass)) ways.emplace_back(method.get(), variant);
  }
  std::ranges::stable_partition(ways, [](const auto& way) { return way.second.is_likely_best; });
  const auto run = [&](std::size_t way, bool is_trial) {
    ConvolutionProblem varied = problem;
    varied.variant = ways[way].second.id;
    return attempt(*ways[way].first, varied, is_trial);
  };
  std::size_t winner = 0;
  if constexpr (kWithCuda) {
    const auto results = static_cast<double>(problem.y_extent().count());
    winner = gpu::ChooseWay({.key = Text(KeyOf(problem, pass), KeyOf(epilogue), " among ", ways.size()),
                             .multiplications = results * static_cast<double>(problem.geometry.filter_size()),
                             .ways = ways.size(),
                             .run = [&](std::size_t way) { return run(way, /*is_trial=*/true); }});
  }
  for (const auto& way : ways) {
    if (way.first != ways[winner].first) way.first->Release(pass);
  }
  return run(winner, /*is_trial=*/false);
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
