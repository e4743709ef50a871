#include "framework/solvers/updater.hpp"

#include "framework/compute/total.hpp"
#include "framework/core/memory.hpp"
#include "framework/families/darknet/data/clips.hpp"
#include "framework/net/graph/parameter_store.hpp"
#include "framework/net/run/executor.hpp"

namespace framework {

Updater::Updater(const SolverDefinition& solver, Net& net)
    : param_(solver.param), net_(net), rule_(MakeRuleFor(solver)) {
  const ParameterStore& store = net.parameters();
  const auto memory = std::make_shared<Memory>(history_bytes());
  for (int index = 0; index < rule_.histories; ++index) {
    for (const ParameterStore::Parameter& parameter : store.list()) {
      history_.push_back(std::make_shared<Blob>(parameter.shape));
      history_.back()->data_buffer()->MoveTo(memory, index * store.flat_size() + parameter.start, /*fixed=*/true);
    }
  }
}

std::size_t Updater::history_bytes() const { return rule_.histories * net_.parameters().flat_size() * sizeof(float); }

void Updater::SetRate(float rate, std::int64_t iteration) {
  const double correction = rule_.rate_correction ? rule_.rate_correction(iteration) : 1;
  const int passes = param_.iter_size();
  const auto clip = static_cast<float>(darknet::PassesPerClip(param_.darknet_schedule().clips(), passes, iteration));
  *rates_.Overwrite(Device::kCpu) = {rate, static_cast<float>(rate * correction),
                                     1 / static_cast<float>(passes) / clip};
}

bool Updater::HoldsSquares(std::size_t history_blob) const {
  return history_blob >= history_.size() / rule_.histories * (rule_.histories - rule_.squared_histories);
}

void Updater::Apply() {
  if (history_.empty()) return;
  const Device device = CurrentDevice();
  LayerContext& context = net_.executor().context();
  const ParameterTable table = net_.parameters().TableForUpdate(device);
  float* clip_factor = param_.clip_gradients() >= 0 ? clip_factor_.Overwrite(device) : nullptr;
  if (clip_factor != nullptr) {
    AddUp(device, context.workspace(), table.packs, ClipTerms{table, param_.clip_gradients(), clip_factor});
  }
  for (const auto& blob : history_) blob->mutable_data(device);  // The kernel reaches them all from the first.
  rule_.launch(device, {.table = table,
                        .history = history_.front()->mutable_data(device),
                        .rates = rates_.Read(device),
                        .clip_factor = clip_factor,
                        .status = context.status().Read(device),
                        .weight_decay = param_.weight_decay(),
                        .l1 = param_.regularization_type() == "L1",
                        .decoupled_decay = rule_.decoupled_decay});
}

}  // namespace framework
