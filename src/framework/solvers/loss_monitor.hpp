// Follows the training loss without making the GPU wait: each pass's status is copied out behind it, and looked at a
// few passes later.
#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <vector>

#include "framework/gpu/staging.hpp"
#include "framework/kit/context.hpp"

namespace framework {

class LossMonitor {
 public:
  struct Report {
    std::int64_t iteration;
    std::int64_t pass;
    PassStatus status;
  };

  LossMonitor(LayerContext& context, int passes_per_iteration, int window)
      : context_(context), passes_per_iteration_(passes_per_iteration), window_(window) {}

  // Call this after a training pass has been queued.
  void Watch(std::int64_t iteration, std::int64_t pass);
  // Waits for all but the newest `lag` passes. Returns the first bad one, if any, and then forgets those after it.
  std::optional<Report> Settle(std::size_t lag);

  // Returns the mean loss of the last `window` iterations.
  float smoothed() const;
  void AddIteration(float loss);
  // These give and replace the losses of the last `window` iterations.
  std::vector<float> recent() const { return {losses_.begin(), losses_.end()}; }
  void set_recent(const std::vector<float>& losses);
  void Reset();  // Forgets the passes that are under way.

 private:
  struct Pending {
    Report report;
    std::unique_ptr<gpu::Readback> readback;  // This is null if the status is already on the host.
  };

  LayerContext& context_;
  int passes_per_iteration_;
  std::size_t window_;
  std::deque<Pending> pending_;
  std::vector<std::unique_ptr<gpu::Readback>> idle_;
  double partial_sum_ = 0;  // The summed loss of the iteration whose passes are still arriving.
  int partial_passes_ = 0;
  std::deque<float> losses_;
};

}  // namespace framework
