#include "framework/compute/widening.hpp"

#include "framework/compute/batch_norm.hpp"
#include "framework/compute/widening_kernels.hpp"
#include "framework/core/buffer.hpp"
#include "framework/kit/arithmetic.hpp"
#include "framework/kit/gemm.hpp"
#include "framework/kit/launch.hpp"

namespace framework {
namespace {

struct Sizes {
  explicit Sizes(const ConvolutionGeometry& g)
      : pixels(g.batch * g.out_area()), inputs(g.in_channels), outputs(g.out_channels) {}

  float share() const { return 1 / static_cast<float>(pixels); }

  std::int64_t pixels;   // M
  std::int64_t inputs;   // C
  std::int64_t outputs;  // K
};

float* Overwritten(Device device, const Blob& blob) {
  return static_cast<float*>(blob.data_buffer()->Overwrite(device));
}

}  // namespace

void NormalizedWidening::Resize(const ConvolutionGeometry& geometry) {
  const Sizes sizes(geometry);
  Shape filters = convolution_.weights.blob->shape();
  folded_.Reshape(filters);
  filters[0] = sizes.inputs;
  feedback_.Reshape(filters);
  shift_.Reshape({sizes.outputs});
  offset_.Reshape({sizes.inputs});
  x_mean_.Resize(sizes.inputs);
  spread_.Resize(folded_.count());
  narrow_folded_.Resize(folded_.count());
  inverse_deviations_.Resize(sizes.outputs);
  g_sums_.Resize(sizes.outputs);
}

void NormalizedWidening::Forward(const ConvolutionProblem& problem, const Blob& x, Epilogue epilogue, Buffer& y) {
  const Device device = problem.device;
  Workspace& workspace = *problem.workspace;
  const Sizes sizes(problem.geometry);
  const auto [pixels, inputs, outputs] = sizes;
  if (pixels == 0) return;
  Resize(problem.geometry);
  const auto* input = x.data<BFloat16>(device);
  const float* weights = convolution_.weights.data(device);

  float* x_mean = x_mean_.Overwrite(device);
  Launch(device, ChannelSums{{pixels, inputs}, &workspace},
         ChannelMeans<BFloat16, float>{{}, input, 1 / static_cast<double>(pixels), x_mean});
  auto* gram = workspace.Temporary<float>(device, inputs * inputs);
  Gemm(device, workspace, {.m = inputs, .n = inputs, .k = pixels, .transpose_a = true}, input, input, gram);
  float* spread = spread_.Overwrite(device);
  Gemm(device, workspace, {.m = outputs, .n = inputs, .k = inputs}, weights, gram, spread);
  Launch(device, Lines{{outputs, inputs}},
         FoldBatchMoments{{weights, x_mean, affine_.scale.data(device), sizes.share()},
                          convolution_.bias.data(device),
                          affine_.shift.data(device),
                          normalization_.eps,
                          RunningSumsOf(device, normalization_, static_cast<double>(pixels)),
                          spread,
                          inverse_deviations_.Overwrite(device),
                          Overwritten(device, folded_),
                          narrow_folded_.Overwrite(device),
                          Overwritten(device, shift_)});
  epilogue.bias = &shift_;
  to_y_.Forward(problem, *x.data_buffer(), folded_, epilogue, y);
}

// The convolution's bias has no gradient, since the normalisation takes it away again.
void NormalizedWidening::Backward(const ConvolutionProblem& problem, Buffer& g, bool propagate_down, Blob& x) {
  const Device device = problem.device;
  Workspace& workspace = *problem.workspace;
  const Sizes sizes(problem.geometry);
  const auto [pixels, inputs, outputs] = sizes;
  const auto* gradient = static_cast<const BFloat16*>(g.Read(device));
  const float* weights = convolution_.weights.data(device);
  const float* x_mean = x_mean_.Read(device);
  const float* g_sums = g_sums_.Read(device);

  auto* products = workspace.Temporary<float>(device, outputs * inputs);
  Gemm(device, workspace, {.m = outputs, .n = inputs, .k = pixels, .transpose_a = true}, gradient,
       x.data<BFloat16>(device), products);
  Launch(device, Lines{{outputs, inputs}},
         WideningParameterGradients{{weights, x_mean, affine_.scale.data(device), sizes.share()},
                                    spread_.Read(device),
                                    inverse_deviations_.Read(device),
                                    g_sums,
                                    products,
                                    convolution_.weights.mutable_diff(device),
                                    affine_.scale.mutable_diff(device),
                                    affine_.shift.mutable_diff(device)});
  if (!propagate_down) return;

  float* feedback = Overwritten(device, feedback_);
  Gemm(device, workspace, {.m = inputs, .n = inputs, .k = outputs, .transpose_a = true, .tf32 = true}, weights,
       products, feedback);
  Launch(device, Lines{{inputs, inputs}},
         WideningInputOffset{x_mean, folded_.data(device), g_sums, outputs, sizes.share(), feedback,
                             Overwritten(device, offset_)});
  // The small terms come first. Added to the large one after it had been rounded, they would be lost.
  ConvolutionProblem square = problem;
  square.geometry.out_channels = inputs;
  to_dx_.Forward(square, *x.data_buffer(), feedback_, {.bias = &offset_}, *x.diff_buffer());
  Gemm(device, workspace, {.m = pixels, .n = inputs, .k = outputs, .accumulate = true}, gradient,
       narrow_folded_.Read(device), x.mutable_diff<BFloat16>(device));
}

}  // namespace framework
