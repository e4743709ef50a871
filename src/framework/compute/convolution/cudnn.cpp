// Convolution through cuDNN. Its engines are timed against each other, and its fused ones against two passes.
#include <set>
#include <vector>

#include "framework/compute/convolution/method.hpp"
#include "framework/compute/copy.hpp"
#include "framework/core/buffer.hpp"
#include "framework/gpu/convert.hpp"
#include "framework/gpu/cudnn_convolution.hpp"
#include "framework/kit/weight_cache.hpp"

namespace framework {
namespace {

gpu::ConvolutionJob JobOf(const ConvolutionProblem& p, ConvolutionPass pass) {
  return {pass, p.geometry, p.y_format, p.tensor_cores, KeyOf(p, pass)};
}

// cuDNN has precompiled engines for a bias, with or without a residual and a ReLU that does not leak.
bool CanFuse(const ConvolutionProblem& p, const Epilogue& epilogue) {
  const std::optional<activations::Relu> relu = epilogue.activation.relu();
  return p.y_format.layout == Layout::kChannelsLast && epilogue.bias != nullptr && !epilogue.residual_comes_last &&
         (epilogue.activation.is_identity() || (relu && relu->negative_slope == 0));
}

class CudnnMethod final : public ConvolutionMethod {
  bool Supports(const ConvolutionProblem& p, ConvolutionPass /*pass*/) const override {
    return p.device == Device::kGpu && p.geometry.num_axes <= 3;
  }

  Footprint footprint(const ConvolutionProblem& p, const Blob& weights) const override {
    return {.fixed = WeightCache::Bytes(weights, p.y_format)};
  }

  std::vector<Variant> Variants(const ConvolutionProblem& /*p*/, ConvolutionPass /*pass*/) const override {
    return {{}};
  }

  void Release(ConvolutionPass pass) override {
    readers_.erase(pass);
    if (readers_.empty()) weights_.Release();
  }

  bool Forward(const ConvolutionProblem& p, Buffer& x, const Blob& weights, const Epilogue& epilogue,
               Buffer& y) override {
    const gpu::ConvolutionJob job = JobOf(p, ConvolutionPass::kForward);
    const void* input = x.Read(Device::kGpu);
    const void* filters = Filters(p, ConvolutionPass::kForward, weights);
    bool has_engine = true;
    const auto in_two_passes = [&] {
      has_engine = gpu::Convolve(job, input, filters, y.Overwrite(Device::kGpu), *p.workspace);
      if (has_engine) epilogue.Apply(Device::kGpu, p.y_extent(), y, y);
    };
    if (!CanFuse(p, epilogue)) {
      in_two_passes();
      return has_engine;
    }
    const gpu::FusedEpilogue fused{
        .bias = bias_.Get(Device::kGpu, *epilogue.bias, {.type = p.y_format.type}).data_buffer()->Read(Device::kGpu),
        .residual = epilogue.residual != nullptr ? epilogue.residual->data_buffer()->Read(Device::kGpu) : nullptr,
        .relu = !epilogue.activation.is_identity()};
    gpu::ConvolveFused(job, input, filters, fused, y.Overwrite(Device::kGpu), *p.workspace, in_two_passes);
    return has_engine;
  }

  bool BackwardData(const ConvolutionProblem& p, Buffer& dy, const Blob& weights, Buffer& dx) override {
    return gpu::Convolve(JobOf(p, ConvolutionPass::kData), dx.Overwrite(Device::kGpu),
                         Filters(p, ConvolutionPass::kData, weights), dy.Read(Device::kGpu), *p.workspace);
  }

  bool BackwardFilter(const ConvolutionProblem& p, Buffer& x, Buffer& dy, Blob& weights) override {
    float* sum = weights.mutable_gpu_diff();
    // The gradient goes through a temporary, because cuDNN writes it in the inputs' format, and because an engine that
    // is being timed runs many times.
    void* fresh = p.workspace->Temporary<float>(Device::kGpu, weights.count());
    if (!gpu::Convolve(JobOf(p, ConvolutionPass::kFilter), x.Read(Device::kGpu), fresh, dy.Read(Device::kGpu),
                       *p.workspace)) {
      return false;
    }
    gpu::Convert(LogicalExtent(weights), fresh, p.y_format, sum, Format{}, /*accumulate=*/true);
    return true;
  }

  const void* Filters(const ConvolutionProblem& p, ConvolutionPass pass, const Blob& weights) {
    readers_.insert(pass);
    return weights_.Get(Device::kGpu, weights, p.y_format).data_buffer()->Read(Device::kGpu);
  }

  WeightCache weights_;
  std::set<ConvolutionPass> readers_;  // The passes that use `weights_`.
  WeightCache bias_;
};

}  // namespace

std::unique_ptr<ConvolutionMethod> MakeCudnnMethod() { return std::make_unique<CudnnMethod>(); }

}  // namespace framework
