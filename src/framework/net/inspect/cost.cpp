#include "framework/net/inspect/cost.hpp"

#include <span>

#include "framework/kit/element_types.hpp"

namespace framework {
namespace {

double Bytes(const PlannedValue& value) {
  return static_cast<double>(value.blob->count()) * static_cast<double>(SizeOf(value.format.type));
}

double ParameterBytes(const Step& step) {
  double bytes = 0;
  for (const Step& part : step.declared_steps()) {
    for (const auto& blob : part.layer->blobs()) bytes += static_cast<double>(blob->count()) * sizeof(float);
  }
  return bytes;
}

// The forward pass, the bottoms' gradient and the weights' gradient each take this many operations.
double Operations(const Plan& plan, const Step& step) {
  return step.layer->operations(plan.BlobsOf(step.bottoms), plan.BlobsOf(step.tops));
}

}  // namespace

Cost ForwardCost(const Plan& plan, const Step& step) {
  if (step.traits.tops_alias_bottom || step.bottoms.empty()) return {};
  Cost cost{.bytes = ParameterBytes(step)};
  for (const int id : step.bottoms) cost.bytes += Bytes(plan.values[id]);
  for (const int id : std::span(step.tops).first(step.tops_alias ? 1 : step.tops.size())) {
    cost.bytes += Bytes(plan.values[id]);
  }
  for (const Step& part : step.declared_steps()) cost.operations += Operations(plan, part);
  return cost;
}

Cost BackwardCost(const Plan& plan, const Step& step) {
  if (!step.needs_backward || (step.traits.tops_alias_bottom && step.tops.size() == 1)) return {};
  Cost cost{.bytes = 2 * ParameterBytes(step)};
  for (const int id : step.tops) cost.bytes += Bytes(plan.values[id]) * (step.ReadsTopInBackward() ? 2 : 1);
  for (int i = 0; i < std::ssize(step.bottoms); ++i) {
    const int arrays = (step.propagate_down[i] ? 1 : 0) + (step.ReadsBottomInBackward(i) ? 1 : 0);
    cost.bytes += Bytes(plan.values[step.bottoms[i]]) * arrays;
  }
  for (const Step& part : step.declared_steps()) {
    const double once = Operations(plan, part);
    if (once > 0)
      cost.operations += (part.propagate_down[0] ? once : 0) + (part.layer->param_propagate_down(0) ? once : 0);
  }
  return cost;
}

}  // namespace framework
