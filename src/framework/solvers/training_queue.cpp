#include "framework/solvers/training_queue.hpp"

#include <utility>

#include "framework/net/internals.hpp"

namespace framework {

TrainingQueue::TrainingQueue(const caffe::SolverParameter& solver, Net& net, Updater& updater,
                             FailureHandler on_failure)
    : net_(net),
      update_([&updater] { updater.Apply(); }),
      on_failure_(std::move(on_failure)),
      monitor_(ContextOf(net), solver.iter_size(), solver.average_loss()) {}

void TrainingQueue::ClearGradients() { queued_.clears_gradients = true; }

void TrainingQueue::ForwardBackward(std::int64_t iteration, bool ends_iteration) {
  if (queued_.backward) Submit();
  queued_.forward = queued_.backward = true;
  queued_.ends_iteration = ends_iteration;
  iteration_ = iteration;
}

void TrainingQueue::Update() { queued_.updates = true; }

void TrainingQueue::Submit() { Run(/*lead=*/2); }

void TrainingQueue::Wait() { Run(/*lead=*/0); }

void TrainingQueue::Reset() {
  queued_ = {};
  monitor_.Reset();
}

void TrainingQueue::Run(std::size_t lead) {
  const ProgramParts parts = std::exchange(queued_, {});
  if (parts != ProgramParts{}) ExecutorOf(net_).Train(parts, update_);
  if (parts.backward) monitor_.Watch(iteration_, net_.passes() - 1);
  if (const std::optional<LossMonitor::Report> bad = monitor_.Settle(lead)) on_failure_(*bad);
}

}  // namespace framework
