#include "framework/net/run/loss_sum.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

#include "framework/kit/total.hpp"
#include "framework/kit/workspace.hpp"
#include "framework/net/run/loss_sum_kernels.hpp"

namespace framework {

LossSum::LossSum(Graph& graph) : graph_(graph) {
  for (int id = 0; id < std::ssize(graph.values); ++id) {
    if (graph.values[id].loss_weight != 0) weighted_.emplace(id, std::nullopt);
  }
}

bool LossSum::WriteWeights() {
  bool wrote = false;
  for (auto& [id, shape] : weighted_) {
    const Value& value = graph_.values[id];
    if (shape == value.blob->shape()) continue;
    shape = value.blob->shape();
    std::ranges::fill(value.blob->mutable_gradients(), value.loss_weight);
    wrote = true;
  }
  return wrote;
}

void LossSum::Compute(Device device, int first, int last, bool training) const {
  Workspace& workspace = graph_.context->workspace();
  PassStatus* status = graph_.context->status().Modify(device);
  bool is_first = true;
  for (const int id : weighted_ | std::views::keys) {
    const Value& value = graph_.values[id];
    if (value.producer < first || value.producer > last) continue;
    WithType(value.blob->format(device).type, [&]<class T>() {
      AddUp(device, workspace, value.blob->count(),
            LossTerms<T>{value.blob->data<T>(device), value.loss_weight, std::exchange(is_first, false), training,
                         status});
    });
  }
  if (is_first) AddUp(device, workspace, 0, LossTerms<float>{nullptr, 0, true, training, status});
}

}  // namespace framework
