#include "framework/solvers/loss_monitor.hpp"

#include <cstring>
#include <numeric>
#include <utility>

namespace framework {

void LossMonitor::Watch(std::int64_t iteration, std::int64_t pass) {
  Pending pending{.report = {iteration, pass, {}}};
  if (CurrentDevice() == Device::kCpu) {
    pending.report.status = *context_.status().Read(Device::kCpu);
  } else if constexpr (kWithCuda) {
    if (idle_.empty()) idle_.push_back(std::make_unique<gpu::Readback>(sizeof(PassStatus)));
    pending.readback = std::move(idle_.back());
    idle_.pop_back();
    pending.readback->Start(context_.status().Read(Device::kGpu));
  }
  pending_.push_back(std::move(pending));
}

std::optional<LossMonitor::Report> LossMonitor::Settle(std::size_t lag) {
  while (pending_.size() > lag || (!pending_.empty() && !pending_.front().readback)) {
    Pending oldest = std::move(pending_.front());
    pending_.pop_front();
    if constexpr (kWithCuda) {
      if (oldest.readback) {
        std::memcpy(&oldest.report.status, oldest.readback->Wait(), sizeof(PassStatus));
        idle_.push_back(std::move(oldest.readback));
      }
    }
    if (!oldest.report.status.healthy()) {
      Reset();
      return oldest.report;
    }
    partial_sum_ += oldest.report.status.loss;
    if (++partial_passes_ < passes_per_iteration_) continue;
    AddIteration(static_cast<float>(std::exchange(partial_sum_, 0) / std::exchange(partial_passes_, 0)));
  }
  return std::nullopt;
}

float LossMonitor::smoothed() const {
  if (losses_.empty()) return 0;
  return static_cast<float>(std::accumulate(losses_.begin(), losses_.end(), 0.0) / static_cast<double>(losses_.size()));
}

void LossMonitor::AddIteration(float loss) {
  losses_.push_back(loss);
  if (losses_.size() > window_) losses_.pop_front();
}

void LossMonitor::set_recent(const std::vector<float>& losses) {
  losses_.clear();
  for (const float loss : losses) AddIteration(loss);
}

void LossMonitor::Reset() {
  pending_.clear();
  partial_sum_ = 0;
  partial_passes_ = 0;
}

}  // namespace framework
