#include "framework/solver.hpp"

#include <glog/logging.h>

#include <algorithm>
#include <cmath>
#include <sstream>
#include <utility>

#include "framework/core/units.hpp"
#include "framework/families/detection/detection_score.hpp"
#include "framework/io/files.hpp"
#include "framework/net/run/executor.hpp"
#include "framework/net/score.hpp"
#include "framework/parallel/job.hpp"
#include "framework/solvers/fields.hpp"
#include "framework/solvers/loss_monitor.hpp"
#include "framework/solvers/nets.hpp"
#include "framework/solvers/schedule.hpp"
#include "framework/solvers/shared_passes.hpp"
#include "framework/solvers/status_buffer.hpp"
#include "framework/solvers/updater.hpp"

namespace framework {
namespace {

// How many passes the host may be ahead of the GPU: enough that the GPU never runs dry.
constexpr std::size_t kLead = 2;

void LogOutputs(const char* net, const std::vector<OutputValue>& outputs) {
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    LOG_IF(INFO, IsFirstRank()) << "    " << net << " net output #" << i << ": " << ToString(outputs[i]);
  }
}

void CallAll(const std::vector<std::function<void()>>& callbacks) {
  // NOLINTNEXTLINE(modernize-loop-convert): a callback may add another.
  for (std::size_t i = 0; i < callbacks.size(); ++i) std::function<void()>{callbacks[i]}();
}

}  // namespace

Solver::Solver(SolverDefinition definition, const SolverOptions& options) : definition_(std::move(definition)) {
  Upgrade(definition_);
  CheckCommonFields(definition_);
  schedule_ = std::make_unique<Schedule>(definition_);
  net_ = MakeTrainNet(definition_, options);
  updater_ = std::make_unique<Updater>(definition_, *net_);
  test_nets_ = MakeTestNets(definition_, options, *net_);
  net_->executor().set_solver_need([histories = updater_->history_bytes(), test_nets = test_nets_] {
    std::size_t bytes = histories;
    for (const auto& net : test_nets) bytes += net->executor().NeedOnGpu(/*backward=*/false).without_parameters();
    return bytes;
  });
  if (DetectionEvaluation(definition_)) {
    for (const auto& test_net : test_nets_)
      detection::DetectionScore::RequireMatches(*test_net, definition_.origin.Field("eval_type"));
  }
  monitor_ = std::make_unique<LossMonitor>(net_->executor().context(), param().iter_size(), param().average_loss());
  if (param().snapshot() > 0 && IsFirstRank()) PrepareOutputFolder(SnapshotPath(".caffemodel"));

  for (const std::string& list : param().weights()) {
    std::istringstream files(list);
    for (std::string file; std::getline(files >> std::ws, file, ',');) {
      LoadWeights(ResolvePath(file.erase(file.find_last_not_of(' ') + 1), definition_.origin.file()));
    }
  }
  LOG_IF(INFO, IsFirstRank()) << "Solver scaffolding done.";
}

Solver::Solver(const std::filesystem::path& prototxt, const SolverOptions& options)
    : Solver(ReadSolver(prototxt), options) {}

Solver::~Solver() = default;

void Solver::Solve() {
  // Not after hours of work.
  if (param().snapshot_after_train() && IsFirstRank()) PrepareOutputFolder(SnapshotPath(".caffemodel"));
  updater_->replica().RunCollective("solve", {iter_, *schedule_, test_nets_}, [this] {
    LOG_IF(INFO, IsFirstRank()) << "Solving " << net_->name();
    LOG_IF(INFO, IsFirstRank()) << "Learning Rate Policy: " << param().lr_policy();
    Step(std::max<std::int64_t>(param().max_iter() - iter_, 0));
    if (param().snapshot_after_train() && last_snapshot_ != iter_) Snapshot();
    if (stop_requested_) {
      LOG_IF(INFO, IsFirstRank()) << "Optimization stopped early.";
      return;
    }
    if (Due(param().display())) {
      monitor_->AddIteration(updater_->replica().AverageLoss(net_->Forward()));
      LOG_IF(INFO, IsFirstRank()) << "Iteration " << iter_ << ", loss = " << smoothed_loss();
    }
    if (Due(param().test_interval())) TestAll();
    LOG_IF(INFO, IsFirstRank()) << "Optimization Done.";
  });
}

void Solver::Step(std::int64_t iterations) {
  if (iterations < 0) throw Error(Text("cannot take ", iterations, " steps; use 0 or more"));
  stop_requested_ = false;
  test_starts_.clear();  // A test may have thrown.
  monitor_->Reset();
  net_->executor().context().ClearStatus();
  Replica& replica = updater_->replica();
  replica.RunCollective(Text("take ", Plural(iterations, "step")), {iter_, *schedule_, test_nets_}, [&] {
    last_display_ = {iter_, std::chrono::steady_clock::now()};
    for (const std::int64_t end = iter_ + iterations; iter_ < end && !stop_requested_;) {
      if (Due(param().test_interval()) && (iter_ > 0 || param().test_initialization())) TestAll();
      if (stop_requested_) break;
      Iterate();
      if (Due(param().snapshot())) Snapshot();
      if (iter_ == end) replica.CallVote();
      HandleAction();
    }
    Settle(0);
  });
}

void Solver::Iterate() {
  Executor& executor = net_->executor();
  // Callbacks expect the gradients to be clear when they start, and may add to them.
  const bool clears_first = !on_start_.empty();
  if (clears_first) net_->ClearParamDiffs();
  CallAll(on_start_);

  const bool displays = Due(param().display());
  if (param().debug_info()) net_->set_debug_info(displays);
  float rate = 0;
  const auto choose_rate = [&] { updater_->SetRate(rate = schedule_->Advance(iter_), iter_); };
  if (!schedule_->follows_loss()) choose_rate();
  const std::function<void()> update = [this] { updater_->Apply(); };
  const bool update_joins_pass = on_gradients_ready_.empty() && !schedule_->follows_loss();
  for (int pass = 1; pass <= param().iter_size(); ++pass) {
    const bool is_last = pass == param().iter_size();
    executor.Train(pass == 1 && !clears_first, update_joins_pass && is_last ? update : nullptr, is_last);
    monitor_->Watch(iter_, executor.passes() - 1);
    Settle(kLead);
  }
  if (schedule_->follows_loss()) {
    Settle(0);
    schedule_->NoteLoss(iter_, smoothed_loss());
    choose_rate();
  }
  if (displays) Display(rate);
  if (!update_joins_pass) {
    Settle(0);
    executor.RefreshViews();
    CallAll(on_gradients_ready_);
    update();
  }
  executor.RefreshViews();
  ++iter_;
}

void Solver::ApplyUpdate() {
  Replica& replica = updater_->replica();
  replica.RunCollective("apply an update", {iter_, *schedule_, test_nets_}, [&] { replica.AverageGradients(); });
  updater_->SetRate(schedule_->Advance(iter_), iter_);
  updater_->Apply();
  net_->executor().RefreshViews();
  ++iter_;
}

// Hears from all but the last `lag` passes. If one went wrong, no update has been made since, and the count goes back.
void Solver::Settle(std::size_t lag) {
  const std::optional<LossMonitor::Report> bad = monitor_->Settle(lag);
  if (!bad) return;
  iter_ = bad->iteration;
  LayerContext& context = net_->executor().context();
  context.ClearStatus();
  context.ThrowFault(bad->status);
  if (bad->status.diverged == kFailedElsewhere) {
    throw AnotherRankFailed(Text("another rank has met an error at iteration ", iter_, ", so training has stopped"));
  }
  const std::string culprit = net_->executor().FindNonFinite(bad->pass);
  throw Error(definition_.origin.Field("base_lr"),
              Text("the loss is ", std::isnan(bad->status.loss) ? "NaN" : "infinite", " at iteration ", iter_,
                   ", so training has stopped", culprit.empty() ? "" : ": ", culprit, "; lower ",
                   param().has_darknet_schedule() ? "the learning rate" : Text("base_lr, which is ", param().base_lr()),
                   ", or look for values in the data that are huge or not finite"));
}

void Solver::Display(float rate) {
  Settle(0);
  const auto now = std::chrono::steady_clock::now();
  const double seconds = std::chrono::duration<double>(now - last_display_.time).count();
  const auto iterations = static_cast<double>(iter_ - last_display_.iteration);
  LOG_IF(INFO, IsFirstRank()) << "Iteration " << iter_ << " (" << iterations / seconds << " iter/s, " << seconds << "s/"
                              << param().display() << " iters), loss = " << smoothed_loss();
  Job* job = updater_->replica().job();
  Score outputs;
  for (const PassResults& results : GatherResults(job, *net_, ResultsOf(*net_, 0))) outputs.Add(*net_, results);
  LogOutputs("Train", outputs.means());
  LOG_IF(INFO, IsFirstRank()) << "Iteration " << iter_ << ", lr = " << rate;
  last_display_ = {iter_, now};
}

void Solver::TestAll() {
  Settle(0);
  test_starts_.clear();
  for (const auto& net : test_nets_) test_starts_.push_back(net->passes());
  updater_->replica().RunCollective("test", {iter_, *schedule_, test_nets_}, [this] {
    for (int i = 0; i < std::ssize(test_nets_) && !stop_requested_; ++i) Test(i);
  });
  // Tests that were interrupted take place again when training goes on, and on the same data.
  for (std::size_t i = 0; stop_requested_ && i < test_nets_.size(); ++i) test_nets_[i]->Seek(test_starts_[i]);
  test_starts_.clear();
}

void Solver::Test(int index) {
  LOG_IF(INFO, IsFirstRank()) << "Iteration " << iter_ << ", Testing net (#" << index << ')';
  const std::optional<detection::ApVersion> version = DetectionEvaluation(definition_);
  Score score;
  detection::DetectionScore detections;
  Net& net = *test_nets_[index];
  for (SharedTest test(updater_->replica().job(), net, param().test_iter(index)); !test.done();) {
    updater_->replica().CallVote();
    HandleAction();
    if (stop_requested_) {
      LOG_IF(INFO, IsFirstRank()) << "Test interrupted.";
      return;
    }
    for (const PassResults& results : test.RunRound()) version ? detections.Add(net, results) : score.Add(net, results);
  }
  if (!IsFirstRank()) return;
  LOG_IF(INFO, param().test_compute_loss()) << "Test loss: " << (version ? detections.loss() : score.loss());
  LogOutputs("Test", version ? detections.Means(*version, param().show_per_class_result()) : score.means());
}

void Solver::HandleAction() {
  const SolverAction action = updater_->replica().Agree(action_function_ ? action_function_() : SolverAction::kNone);
  if (action == SolverAction::kStop) stop_requested_ = true;
  if (action == SolverAction::kSnapshot && last_snapshot_ != iter_) Snapshot();
}

void Solver::LoadWeights(const std::filesystem::path& file) {
  LOG_IF(INFO, IsFirstRank()) << "Finetuning from " << file.string();
  net_->LoadWeights(file);
  updater_->replica().NoteChange();
  // A test net may have layers of its own. The file need not have those.
  for (const auto& test_net : test_nets_) {
    const auto is_its_own = [&](const auto& layer) {
      return !layer->blobs().empty() && net_->FindLayer(layer->name()) == nullptr;
    };
    if (std::ranges::any_of(test_net->layers(), is_its_own)) test_net->LoadWeights(file);
  }
}

void Solver::Seek(std::int64_t iteration) {
  if (iteration < 0) throw Error(Text("cannot seek to iteration ", iteration, "; use 0 or more"));
  Settle(0);
  net_->Seek(iteration * param().iter_size());
  const auto is_behind = [&](int step) { return step < iteration; };
  schedule_->set_current_step(static_cast<int>(std::ranges::count_if(param().stepvalue(), is_behind)));
  iter_ = iteration;
  updater_->replica().NoteChange();
}

void Solver::AddCallback(std::function<void()> on_start, std::function<void()> on_gradients_ready) {
  if (on_start) on_start_.push_back(std::move(on_start));
  if (on_gradients_ready) on_gradients_ready_.push_back(std::move(on_gradients_ready));
}

float Solver::smoothed_loss() const { return monitor_->smoothed(); }

}  // namespace framework
