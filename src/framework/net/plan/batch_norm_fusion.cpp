#include <memory>
#include <optional>

#include "framework/compute/batch_norm.hpp"
#include "framework/compute/copy.hpp"
#include "framework/compute/pooled_batch_norm.hpp"
#include "framework/kit/workspace.hpp"
#include "framework/net/plan/chain.hpp"
#include "framework/net/plan/passes.hpp"

namespace framework {
namespace {

// Its second bottom, if it has one, is the residual. A second top is the other half of a split.
class FusedBatchNorm final : public Operation {
 public:
  FusedBatchNorm(const BatchNormProblem& problem, Workspace& workspace) : problem_(problem), workspace_(workspace) {}

  Traits traits() const override {
    return {.backward_reads = problem_.BackwardReadsInput() ? Reads::kBottom : Reads::kNothing,
            .backward_bottoms = problem_.BackwardReadsResidual() ? 2 : 1,
            .in_place = true,
            .replayable = true};
  }

  Footprint footprint(const Blobs& bottom, const Blobs& /*top*/) const override {
    return {.per_batch = problem_.MaskBytes(Device::kGpu, *bottom[0])};
  }

  void Forward(Device device, const Blobs& bottom, const Blobs& top) override {
    normalizer_.Forward(device, problem_, workspace_, *bottom[0], bottom.back(), *top[0]);
    if (top.size() == 2) CopyData(device, *top[0], *top[1]);
  }

  void Backward(Device device, const Blobs& top, const std::vector<bool>& propagate_down,
                const Blobs& bottom) override {
    const auto diff = [](const Blobs& blobs, int index) { return blobs[index]->diff_buffer().get(); };
    normalizer_.Backward(device, problem_, workspace_, *bottom[0], bottom.back(),
                         {.y = diff(top, 0),
                          .second_y = top.size() == 2 ? diff(top, 1) : nullptr,
                          .x = propagate_down[0] ? diff(bottom, 0) : nullptr,
                          .residual = problem_.adds_residual && propagate_down[1] ? diff(bottom, 1) : nullptr});
  }

 private:
  BatchNormProblem problem_;
  Workspace& workspace_;
  BatchNormalizer normalizer_;
};

// A second top is the other half of a split.
class FusedPooledBatchNorm final : public Operation {
 public:
  FusedPooledBatchNorm(const BatchNormProblem& problem, const activations::Relu& relu,
                       const HalvingPoolingRole& pooling, Workspace& workspace)
      : normalizer_(problem, relu, pooling), workspace_(workspace) {}

  Traits traits() const override { return {.backward_reads = Reads::kBottom, .replayable = true}; }

  // It saves the value and the place of each chosen cell.
  Footprint footprint(const Blobs& /*bottom*/, const Blobs& top) const override {
    return {.per_batch = top[0]->count() * static_cast<std::int64_t>(SizeOf(top[0]->format(Device::kGpu).type) + 1)};
  }

  void Forward(Device device, const Blobs& bottom, const Blobs& top) override {
    normalizer_.Forward(device, workspace_, *bottom[0], *top[0]);
    if (top.size() == 2) CopyData(device, *top[0], *top[1]);
  }

  void Backward(Device device, const Blobs& top, const std::vector<bool>& propagate_down,
                const Blobs& bottom) override {
    normalizer_.Backward(device, workspace_, *bottom[0],
                         {.y = top[0]->diff_buffer().get(),
                          .second_y = top.size() == 2 ? top[1]->diff_buffer().get() : nullptr,
                          .x = propagate_down[0] ? bottom[0]->diff_buffer().get() : nullptr});
  }

 private:
  PooledBatchNormalizer normalizer_;
  Workspace& workspace_;
};

// Returns null unless the chain goes on with a pooling that can come first.
std::shared_ptr<Operation> WithPooling(Plan& plan, Chain& chain, const BatchNormProblem& problem) {
  const std::optional<activations::Relu> relu = problem.activation.relu();
  if (!relu || relu->negative_slope < 0 || problem.adds_residual || !problem.normalization.uses_batch_statistics) {
    return nullptr;
  }
  const auto pooling = chain.Extend<HalvingPoolingRole>();
  return pooling ? std::make_shared<FusedPooledBatchNorm>(problem, *relu, *pooling, plan.context->workspace())
                 : nullptr;
}

std::optional<Step> Fuse(Plan& plan, Chain& chain) {
  const Role role = chain.first().layer->role();
  if (!role.Is<NormalizationRole>()) return std::nullopt;
  BatchNormProblem problem{.normalization = role.As<NormalizationRole>()};
  problem.affine = chain.AffineOf(problem.normalization);
  if (!chain.last().needs_backward) problem.affine.scale.learns = problem.affine.shift.learns = false;
  problem.adds_residual = chain.Extend<SumRole>().has_value();
  if (const auto activation = chain.Extend<ActivationRole>()) problem.activation = activation->activation;
  problem.needs_backward = chain.last().needs_backward;
  const std::shared_ptr<Operation> pooled = WithPooling(plan, chain, problem);
  chain.ExtendIf(SumsTwoGradients);
  if (pooled) return chain.ToStep(pooled);
  if (chain.size() == 1) return std::nullopt;
  return chain.ToStep(std::make_shared<FusedBatchNorm>(problem, plan.context->workspace()));
}

}  // namespace

void FuseBatchNorms(Plan& plan) {
  FuseChains(plan, [&](Chain& chain) { return Fuse(plan, chain); });
}

}  // namespace framework
