#include "framework/net/run/memory_fitter.hpp"

#include <memory>

#include "framework/core/buffer.hpp"
#include "framework/core/memory.hpp"
#include "framework/net/run/memory_need.hpp"

namespace framework {

void MemoryFitter::Fit(const Plan& plan, Work work, std::uint64_t shapes) {
  const bool backward = work != Work::kForward;
  std::optional<std::uint64_t>& fitting = shapes_that_fit_[backward ? 1 : 0];
  if (plan.device != Device::kGpu || fitting == shapes) return;
  MemoryNeed need = EstimateMemory(graph_, plan, backward);
  if (work == Work::kTraining && solver_need_) need.others = solver_need_();
  has_refused_ = true;  // It stays set if the next line throws.
  const std::size_t limit = WorkspaceLimitFor(need);
  has_refused_ = false;
  graph_.context->workspace().set_limit(limit);
  graph_.context->side_workspace().set_limit(limit);
  fitting = shapes;
}

void MemoryFitter::StartOver() {
  shapes_that_fit_[0] = shapes_that_fit_[1] = std::nullopt;
  if (!std::exchange(has_refused_, false)) return;
  for (const Value& value : graph_.values) {
    for (Buffer* buffer : {value.blob->data_buffer().get(), value.blob->diff_buffer().get()}) {
      if (!buffer->viewed()) buffer->MoveTo(std::make_shared<Memory>(), 0, /*fixed=*/false);
    }
  }
}

}  // namespace framework
