#include "framework/net/plan/chain.hpp"

#include <algorithm>
#include <utility>

namespace framework {
namespace {

bool IsOneLayer(const Step& step) { return !step.converts && step.parts.empty() && step.traits.replayable; }

}  // namespace

bool Chain::ExtendIf(const std::function<bool(const Step&)>& accept) {
  if (last().tops.size() != 1) return false;
  const int link_id = last().tops[0];
  const int index = consumers_[link_id];
  if (index == kNone || taken_[index]) return false;

  const PlannedValue& link = plan_.values[link_id];
  const Step& next = plan_.steps[index];
  const bool is_needed_elsewhere =
      link.loss_weight != 0 || link.data_is_visible() || (link.diff_is_visible() && next.needs_backward);
  const bool stops_gradient =
      last().needs_backward && !next.propagate_down[std::ranges::find(next.bottoms, link_id) - next.bottoms.begin()];
  if (is_needed_elsewhere || stops_gradient || !IsOneLayer(next) || !accept(next)) return false;
  members_.push_back(index);
  return true;
}

Step Chain::ToStep(std::shared_ptr<Operation> operation) const {
  const Traits traits = operation->traits();
  Step fused{{.layer = first().layer, .tops = last().tops}, std::move(operation), traits, last().declared};
  fused.tops_alias = last().traits.tops_alias_bottom;
  int link = kNone;
  for (const int member : members_) {
    const Step& part = fused.parts.emplace_back(plan_.steps[member]);
    for (std::size_t i = 0; i < part.bottoms.size(); ++i) {
      if (part.bottoms[i] == link) continue;
      fused.bottoms.push_back(part.bottoms[i]);
      fused.propagate_down.push_back(part.propagate_down[i]);
    }
    fused.needs_backward = fused.needs_backward || part.needs_backward;
    link = part.tops[0];
  }
  return fused;
}

bool SumsTwoGradients(const Step& step) {
  return step.traits.tops_alias_bottom && step.tops.size() == 2 && step.needs_backward;
}

void FuseChains(Plan& plan, const std::function<std::optional<Step>(Chain&)>& fuse) {
  const std::vector<int> consumers = plan.Consumers();
  std::vector<bool> taken(plan.steps.size());
  std::vector<std::optional<Step>> replacements(plan.steps.size());
  for (int i = 0; i < std::ssize(plan.steps); ++i) {
    if (taken[i] || !IsOneLayer(plan.steps[i])) continue;
    Chain chain(plan, consumers, taken, i);
    std::optional<Step> fused = fuse(chain);
    if (!fused) continue;
    for (const int member : chain.members()) taken[member] = true;
    replacements[chain.members().back()] = std::move(fused);
  }

  std::vector<Step> steps;
  for (std::size_t i = 0; i < plan.steps.size(); ++i) {
    if (auto& replacement = replacements[i]) steps.push_back(std::move(*replacement));
    if (!taken[i]) steps.push_back(std::move(plan.steps[i]));
  }
  plan.steps = std::move(steps);
}

}  // namespace framework
