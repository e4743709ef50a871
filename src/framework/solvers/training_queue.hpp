// The device's share of training. Work is queued, and starts only when the host needs it to. So an iteration in which
// the host looks at nothing is one program, which on the GPU is one CUDA graph.
#pragma once

#include <cstdint>
#include <functional>

#include "framework/net/run/executor.hpp"
#include "framework/solvers/loss_monitor.hpp"
#include "framework/solvers/updater.hpp"

namespace framework {

class TrainingQueue {
 public:
  // The handler is told of a pass that went wrong, and has to throw. No update has changed the weights since that pass.
  using FailureHandler = std::function<void(const LossMonitor::Report&)>;

  TrainingQueue(const caffe::SolverParameter& solver, Net& net, Updater& updater, FailureHandler on_failure);

  // These queue their work, in this order. An iteration may have several passes.
  void ClearGradients();
  void ForwardBackward(std::int64_t iteration, bool ends_iteration);
  void Update();

  // Starts all that is queued. The host stays a few passes ahead of the GPU, so that the GPU never runs dry.
  void Submit();
  // Starts all that is queued, and waits for the outcome of every pass.
  void Wait();
  // Forgets the work that is queued or under way.
  void Reset();

  LossMonitor& losses() { return monitor_; }

 private:
  void Run(std::size_t lead);

  Net& net_;
  std::function<void()> update_;
  FailureHandler on_failure_;
  LossMonitor monitor_;
  ProgramParts queued_;
  std::int64_t iteration_ = 0;  // The iteration of the queued pass.
};

}  // namespace framework
