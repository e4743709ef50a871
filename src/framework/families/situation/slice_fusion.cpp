// A Slice that only hands each role's scores to a MILFrameLoss need not copy them: the loss can read its columns where
// they are, and write their gradients there. The published net then does without its 1,788 sliced blobs.
#include "framework/families/situation/slice_fusion.hpp"

#include <memory>
#include <optional>
#include <unordered_map>
#include <utility>

#include "framework/families/situation/layers/mil_frame_loss.hpp"
#include "framework/kit/role.hpp"

namespace framework::situation {
namespace {

class FusedFrameLoss final : public Operation {
 public:
  FusedFrameLoss(FrameLoss& loss, std::vector<std::int64_t> columns) : loss_(loss), columns_(std::move(columns)) {}

  Traits traits() const override { return loss_.traits(); }

  void Reshape(const Blobs& bottom, const Blobs& /*top*/) override {
    if (bottom[0]->shape(-1) == loss_.total_values()) return;
    loss_.Fail("the role scores now have the shape ", ToString(bottom[0]->shape()), "; their last axis has to stay ",
               loss_.total_values());
  }
  void Forward(Device device, const Blobs& bottom, const Blobs& top) override {
    loss_.Evaluate(device, bottom, top, columns_);
  }
  void Backward(Device device, const Blobs& top, const std::vector<bool>& propagate_down,
                const Blobs& bottom) override {
    loss_.Differentiate(device, top, propagate_down, bottom, columns_);
  }

 private:
  FrameLoss& loss_;
  std::vector<std::int64_t> columns_;
};

// Returns the column at which each of the loss's roles starts. Returns nothing unless the tops of `slice` are exactly
// those roles, cut along the last axis, and none of them is kept or has a loss weight.
std::optional<std::vector<std::int64_t>> RoleColumns(const Plan& plan, const Step& slice, const Step& loss,
                                                     const FrameStructure& structure) {
  const auto& roles = structure.roles;
  if (roles.size() != slice.tops.size() || roles.size() >= loss.bottoms.size()) return std::nullopt;
  std::unordered_map<int, std::int64_t> starts;
  std::int64_t width = 0;
  for (const int id : slice.tops) {
    const PlannedValue& top = plan.values[id];
    if (top.kept || top.loss_weight != 0) return std::nullopt;
    starts[id] = std::exchange(width, width + top.blob->shape(-1));
  }
  if (width != plan.values[slice.bottoms[0]].blob->shape(-1)) return std::nullopt;

  std::vector<std::int64_t> columns;
  for (std::size_t role = 0; role < roles.size(); ++role) {
    const auto start = starts.find(loss.bottoms[role]);
    if (start == starts.end() || plan.values[start->first].blob->shape(-1) != roles[role].values ||
        loss.propagate_down[role] != slice.propagate_down[0]) {
      return std::nullopt;
    }
    columns.push_back(start->second);
  }
  return columns;
}

Step Fuse(const Step& slice, const Step& loss, FrameLoss& layer, std::vector<std::int64_t> columns) {
  const std::ptrdiff_t roles = std::ssize(columns);
  Step fused = loss;
  fused.operation = std::make_shared<FusedFrameLoss>(layer, std::move(columns));
  fused.bottoms.erase(fused.bottoms.begin() + 1, fused.bottoms.begin() + roles);
  fused.bottoms[0] = slice.bottoms[0];
  fused.propagate_down.erase(fused.propagate_down.begin() + 1, fused.propagate_down.begin() + roles);
  fused.parts = {slice, loss};
  return fused;
}

}  // namespace

void FuseSlices(Plan& plan) {
  const std::vector<int> consumers = plan.Consumers();
  std::vector<Step> steps;
  for (Step& step : plan.steps) {
    const int consumer = step.tops.size() > 1 && step.layer->role().Is<SliceRole>() ? consumers[step.tops[0]] : kNone;
    auto* loss = consumer == kNone ? nullptr : dynamic_cast<FrameLoss*>(plan.steps[consumer].layer.get());
    auto columns = loss == nullptr ? std::nullopt : RoleColumns(plan, step, plan.steps[consumer], loss->structure());
    if (columns) {
      plan.steps[consumer] = Fuse(step, plan.steps[consumer], *loss, std::move(*columns));
    } else {
      steps.push_back(std::move(step));
    }
  }
  plan.steps = std::move(steps);
}

}  // namespace framework::situation
