// The parts of LayerContext that are not inline: the number of the pass, and the guards on indices that come from data.
#include "framework/kit/context.hpp"

#include <iomanip>

#include "framework/layer.hpp"

namespace framework {

void LayerContext::set_pass(std::int64_t pass) {
  pass_ = pass;
  *pass_in_memory_.Overwrite(Device::kCpu) = pass;
}

IndexGuard LayerContext::Guard(Device device, const Layer& layer, const std::string& what, std::int64_t limit,
                               std::string remedy) {
  const auto [entry, is_new] = guard_ids_.try_emplace({&layer, what}, static_cast<int>(guards_.size()));
  if (entry->second >= IndexGuard::kMostGuards) {
    layer.Fail("a net can have at most ", IndexGuard::kMostGuards, " layers that take labels or indices");
  }
  if (is_new) guards_.emplace_back();
  guards_[entry->second] = {&layer, what, limit, std::move(remedy)};
  return {status_.Modify(device), entry->second, limit};
}

void LayerContext::ThrowFault(const PassStatus& status) {
  if (status.fault == 0) return;
  const GuardedIndex& guard = guards_.at(status.faulty_guard());
  const std::string value = Text(std::setprecision(9), status.faulty_value());
  const int position = static_cast<int>(~status.fault >> 32) & IndexGuard::kLastPosition;
  ClearStatus();
  if (const auto message = guard.layer->DescribeFault(guard.what, value, position)) guard.layer->Fail(*message);
  guard.layer->Fail(guard.what, ' ', value, " is outside 0..", guard.limit - 1, "; ", guard.remedy);
}

}  // namespace framework
