#include "framework/solvers/updater.hpp"

#include "framework/core/buffer.hpp"
#include "framework/core/memory.hpp"
#include "framework/kit/total.hpp"
#include "framework/net/graph/parameter_store.hpp"
#include "framework/net/internals.hpp"
#include "framework/solvers/choices.hpp"
#include "framework/solvers/fields.hpp"

namespace framework {

Updater::Updater(const SolverDefinition& solver, Net& net)
    : param_(solver.param), net_(net), rule_(Choose(solver, "type", solver.param.type(), UpdateRules())(solver)) {
  const ParameterStore& store = GraphOf(net).parameters;
  const auto memory = std::make_shared<Memory>(history_bytes());
  for (int index = 0; index < rule_.histories; ++index) {
    for (const ParameterStore::Parameter& parameter : store.list()) {
      history_.push_back(std::make_shared<Blob>(parameter.shape));
      history_.back()->data_buffer()->MoveTo(memory, index * store.flat_size() + parameter.start, /*fixed=*/true);
    }
  }
}

std::size_t Updater::history_bytes() const {
  return rule_.histories * GraphOf(net_).parameters.flat_size() * sizeof(float);
}

void Updater::SetLearningRate(float learning_rate, float gradient_scale, std::int64_t iteration) {
  const double correction = rule_.bias_correction ? rule_.bias_correction(iteration) : 1;
  *sizes_.Overwrite(Device::kCpu) = {learning_rate, static_cast<float>(learning_rate * correction), gradient_scale,
                                     iteration};
}

bool Updater::HoldsSquares(std::size_t history_blob) const {
  return history_blob >= history_.size() / rule_.histories * (rule_.histories - rule_.squared_histories);
}

void Updater::Apply() {
  if (history_.empty()) return;
  const Device device = CurrentDevice();
  LayerContext& context = ContextOf(net_);
  Executor& executor = ExecutorOf(net_);
  const ParameterTable table = GraphOf(net_).parameters.TableForUpdate(device);
  float* clip_factor = param_.clip_gradients() >= 0 ? clip_factor_.Overwrite(device) : nullptr;
  if (clip_factor != nullptr) {
    AddUp(device, context.workspace(), table.packs, ClipTerms{table, param_.clip_gradients(), clip_factor});
  }
  for (const auto& blob : history_) blob->mutable_data(device);  // The kernel reaches them all from the first.
  rule_.launch(device, {.table = table,
                        .history = history_.front()->mutable_data(device),
                        .sizes = sizes_.Read(device),
                        .clip_factor = clip_factor,
                        .status = context.status().Read(device),
                        .loss_scale = executor.scales_loss() ? executor.loss_scale().Read(device) : nullptr,
                        .weight_decay = param_.weight_decay(),
                        .l1 = param_.regularization_type() == "L1",
                        .decoupled_decay = rule_.decoupled_decay});
}

}  // namespace framework
