// A Slice that only hands each role's scores to a MILFrameLoss need not copy them: the loss can read its columns where
// they are, and write their gradients there. The published net then does without its 1,788 sliced blobs.
#include <optional>
#include <unordered_map>
#include <utility>

#include "framework/families/situation/layers/frame_loss.hpp"
#include "framework/net/plan/plan.hpp"

namespace framework::situation {
namespace {

// The column at which each of the loss's roles starts, if the tops of `slice` are just those roles, cut along the last
// axis, and nobody else will miss them.
std::optional<std::vector<std::int64_t>> RoleColumns(const Plan& plan, const Step& slice, const Step& loss) {
  const std::vector<std::int64_t> sizes = RoleSizes(*loss.layer);
  if (sizes.size() != slice.tops.size() || sizes.size() >= loss.bottoms.size()) return std::nullopt;
  std::unordered_map<int, std::int64_t> starts;
  std::int64_t width = 0;
  for (const int id : slice.tops) {
    const PlannedValue& top = plan.values[id];
    if (top.kept || top.loss_weight != 0) return std::nullopt;
    starts[id] = std::exchange(width, width + top.blob->shape(-1));
  }
  if (width != plan.values[slice.bottoms[0]].blob->shape(-1)) return std::nullopt;

  std::vector<std::int64_t> columns;
  for (std::size_t role = 0; role < sizes.size(); ++role) {
    const auto start = starts.find(loss.bottoms[role]);
    if (start == starts.end() || plan.values[start->first].blob->shape(-1) != sizes[role] ||
        loss.propagate_down[role] != slice.propagate_down[0]) {
      return std::nullopt;
    }
    columns.push_back(start->second);
  }
  return columns;
}

Step Fuse(const Step& slice, const Step& loss, std::vector<std::int64_t> columns) {
  const std::ptrdiff_t roles = std::ssize(columns);
  Step fused = loss;
  fused.layer = ReadRolesInPlace(*loss.layer, std::move(columns));
  fused.bottoms.erase(fused.bottoms.begin() + 1, fused.bottoms.begin() + roles);
  fused.bottoms[0] = slice.bottoms[0];
  fused.propagate_down.erase(fused.propagate_down.begin() + 1, fused.propagate_down.begin() + roles);
  fused.parts = {slice, loss};
  return fused;
}

}  // namespace

}  // namespace framework::situation

namespace framework {
using situation::Fuse;
using situation::RoleColumns;
void FuseSlices(Plan& plan) {
  const std::vector<int> consumers = plan.Consumers();
  std::vector<Step> steps;
  for (Step& step : plan.steps) {
    const int consumer = step.layer->type() == "Slice" && step.tops.size() > 1 ? consumers[step.tops[0]] : kNone;
    auto columns = consumer == kNone ? std::nullopt : RoleColumns(plan, step, plan.steps[consumer]);
    if (columns) {
      plan.steps[consumer] = Fuse(step, plan.steps[consumer], std::move(*columns));
    } else {
      steps.push_back(std::move(step));
    }
  }
  plan.steps = std::move(steps);
}

}  // namespace framework
