// The members of Solver that report on training: its log lines and its tests.
#include <glog/logging.h>

#include "framework/solver.hpp"
#include "framework/solvers/choices.hpp"
#include "framework/solvers/fields.hpp"
#include "framework/solvers/replica.hpp"
#include "framework/solvers/shared_passes.hpp"
#include "framework/solvers/training_queue.hpp"

namespace framework {
namespace {

void LogOutputs(const char* net, const std::vector<OutputValue>& values) {
  const std::vector<OutputValue> outputs = Abridged(values);
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    LOG_IF(INFO, IsFirstRank()) << "    " << net << " net output #" << i << ": " << ToString(outputs[i]);
  }
}

}  // namespace

void Solver::Display(float learning_rate) {
  queue_->Wait();
  const auto now = std::chrono::steady_clock::now();
  const double seconds = std::chrono::duration<double>(now - last_display_.time).count();
  const auto iterations = static_cast<double>(iter_ - last_display_.iteration);
  LOG_IF(INFO, IsFirstRank()) << "Iteration " << iter_ << " (" << iterations / seconds << " iter/s, " << seconds << "s/"
                              << param().display() << " iters), loss = " << smoothed_loss();
  Job* job = replica_->job();
  MeanScore outputs;
  for (const PassResults& results : GatherResults(job, *net_, ResultsOf(*net_, 0))) outputs.Add(*net_, results);
  LogOutputs("Train", outputs.Summarize());
  LOG_IF(INFO, IsFirstRank()) << "Iteration " << iter_ << ", lr = " << learning_rate;
  last_display_ = {iter_, now};
}

void Solver::TestAll() {
  queue_->Wait();
  test_starts_.clear();
  for (const auto& net : test_nets_) test_starts_.push_back(net->passes());
  RunCollective("test", [this] {
    for (int i = 0; i < std::ssize(test_nets_) && !stop_requested_; ++i) Test(i);
  });
  // Tests that were interrupted take place again when training goes on, and on the same data.
  for (std::size_t i = 0; stop_requested_ && i < test_nets_.size(); ++i) test_nets_[i]->Seek(test_starts_[i]);
  test_starts_.clear();
}

void Solver::Test(int index) {
  LOG_IF(INFO, IsFirstRank()) << "Iteration " << iter_ << ", Testing net (#" << index << ')';
  Net& net = *test_nets_[index];
  const auto score = Choose(definition_, "eval_type", param().eval_type(), EvaluationTypes())(definition_, net);
  for (SharedTest test(replica_->job(), net, param().test_iter(index)); !test.done();) {
    replica_->CallVote();
    HandleAction();
    if (stop_requested_) {
      LOG_IF(INFO, IsFirstRank()) << "Test interrupted.";
      return;
    }
    for (const PassResults& results : test.RunRound()) score->Add(net, results);
  }
  if (!IsFirstRank()) return;
  LOG_IF(INFO, param().test_compute_loss()) << "Test loss: " << score->loss();
  LogOutputs("Test", score->Summarize());
}

}  // namespace framework
