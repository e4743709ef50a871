#include "framework/net/plan/chain.hpp"

#include <algorithm>
#include <utility>

namespace framework {
namespace {

bool IsOneLayer(const Step& step) { return !step.converts && step.parts.empty() && step.traits.replayable; }

}  // namespace

const Step* Chain::Extend(std::string_view type, const std::function<bool(const Step&)>& accept) {
  if (last().tops.size() != 1) return nullptr;
  const PlannedValue& link = plan_.values[last().tops[0]];
  const int index = consumers_[last().tops[0]];
  if (index == kNone || taken_[index]) return nullptr;

  const Step& next = plan_.steps[index];
  const bool is_missed =
      link.loss_weight != 0 || link.data_is_visible() || (link.diff_is_visible() && next.needs_backward);
  if (is_missed || !IsOneLayer(next) || next.layer->type() != type || (accept && !accept(next))) return nullptr;
  members_.push_back(index);
  return &next;
}

Step Chain::Become(std::shared_ptr<Layer> layer) const {
  Step fused{{.layer = std::move(layer), .tops = last().tops}, {}, last().declared};
  fused.traits = fused.layer->traits();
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

bool ScalesChannels(const Step& scale) {
  const caffe::ScaleParameter& fields = scale.layer->param().scale_param();
  return scale.bottoms.size() == 1 && fields.axis() == 1 && fields.num_axes() == 1;
}

bool IsPlainSum(const Step& eltwise) {
  const caffe::EltwiseParameter& fields = eltwise.layer->param().eltwise_param();
  return eltwise.bottoms.size() == 2 && fields.operation() == caffe::EltwiseParameter::SUM &&
         std::ranges::all_of(fields.coeff(), [](float coefficient) { return coefficient == 1; });
}

}  // namespace framework
