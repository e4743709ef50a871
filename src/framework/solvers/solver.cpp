#include "framework/solver.hpp"

#include <glog/logging.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "framework/core/units.hpp"
#include "framework/io/files.hpp"
#include "framework/net/inspect/gpu_need.hpp"
#include "framework/net/inspect/non_finite.hpp"
#include "framework/net/internals.hpp"
#include "framework/parallel/job.hpp"
#include "framework/solvers/choices.hpp"
#include "framework/solvers/fields.hpp"
#include "framework/solvers/nets.hpp"
#include "framework/solvers/parameter_checks.hpp"
#include "framework/solvers/replica.hpp"
#include "framework/solvers/schedule.hpp"
#include "framework/solvers/snapshot_files.hpp"
#include "framework/solvers/status_buffer.hpp"
#include "framework/solvers/training_queue.hpp"

namespace framework {

Solver::Solver(SolverDefinition definition, const SolverOptions& options) : definition_(std::move(definition)) {
  Upgrade(definition_);
  ExpandFamilyFields(definition_);
  CheckCommonFields(definition_);
  schedule_ = std::make_unique<Schedule>(definition_);
  net_ = MakeTrainNet(definition_, options);
  updater_ = std::make_unique<Updater>(definition_, *net_);
  replica_ = std::make_unique<Replica>(param(), *net_, updater_->history());
  queue_ = std::make_unique<TrainingQueue>(param(), *net_, *updater_, [this](const LossMonitor::Report& bad) {
    FailAt(bad.iteration, bad.pass, bad.status);
  });
  test_nets_ = MakeTestNets(definition_, options, *net_);
  ExecutorOf(*net_).memory().set_solver_need([histories = updater_->history_bytes(), test_nets = test_nets_] {
    std::size_t bytes = histories;
    for (const auto& net : test_nets) bytes += NeedOnGpu(*net, /*backward=*/false).without_parameters();
    return bytes;
  });

  // Check the way of scoring and the snapshot folder now, so that a mistake in either fails before training.
  const ScoreFactory make_score = Choose(definition_, "eval_type", param().eval_type(), EvaluationTypes());
  for (const auto& test_net : test_nets_) make_score(definition_, *test_net);
  files_ = std::make_unique<SnapshotFiles>(definition_, options.overwrite);
  takes_snapshots_ = param().snapshot() > 0 || param().has_snapshot_prefix();
  if (param().snapshot() > 0 && IsFirstRank()) files_->CheckFolder();

  for (const std::string& list : param().weights()) {
    for (const std::string& file : SplitPaths(list, definition_.origin.file())) {
      LoadWeights(ResolvePath(file, definition_.origin.file()));
    }
  }
  LOG_IF(INFO, IsFirstRank()) << "Solver scaffolding done.";
}

Solver::Solver(const std::filesystem::path& prototxt, const SolverOptions& options)
    : Solver(ReadSolver(prototxt), options) {}

Solver::~Solver() = default;

void Solver::Solve() {
  // Check the snapshot folder now, so that a bad path fails before training.
  if (param().snapshot_after_train() && IsFirstRank()) files_->Claim();
  takes_snapshots_ = true;
  RunCollective("solve", [this] {
    LOG_IF(INFO, IsFirstRank()) << "Solving " << net_->name();
    LOG_IF(INFO, IsFirstRank()) << "Learning Rate Policy: " << param().lr_policy();
    Step(std::max<std::int64_t>(param().max_iter() - iter_, 0));
    if (param().snapshot_after_train() && last_snapshot_ != iter_) Snapshot();
    if (stop_requested_) {
      LOG_IF(INFO, IsFirstRank()) << "Optimization stopped early.";
      return;
    }
    if (Due(param().display())) {
      queue_->losses().AddIteration(replica_->AverageLoss(net_->Forward()));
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
  queue_->Reset();
  // As in Caffe, the mean loss starts afresh, unless the learning rate depends on it.
  if (!schedule_->follows_loss()) queue_->losses().set_recent({});
  ContextOf(*net_).ClearStatus();
  if (param().snapshot() > 0 && IsFirstRank()) files_->Claim();
  try {
    RunCollective(Text("take ", Plural(iterations, "step")), [&] { RunIterations(iterations); });
  } catch (const AnotherRankFailed&) {
    throw;  // That rank takes the snapshot.
  } catch (...) {
    SaveProgress();
    throw;
  }
  if (stop_requested_ && takes_snapshots_ && iter_ != saved_iteration_) Snapshot();
}

void Solver::RunIterations(std::int64_t count) {
  finished_batches_ = replica_->batches_done();
  if (!has_checked_parameters_ && count > 0 && IsFirstRank()) {
    CheckFrozenLayers(*net_);
    CheckDeadLayers(*net_);
    for (const auto& test_net : test_nets_) CheckTestLayers(*test_net);
    has_checked_parameters_ = true;
  }
  last_display_ = {iter_, std::chrono::steady_clock::now()};
  for (const std::int64_t end = iter_ + count; iter_ < end && !stop_requested_;) {
    if (Due(param().test_interval()) && (iter_ > 0 || param().test_initialization())) TestAll();
    if (stop_requested_) break;
    Iterate();
    finished_batches_ = replica_->batches_done();
    if (Due(param().snapshot())) Snapshot();
    if (iter_ == end) replica_->CallVote();
    HandleAction();
  }
  queue_->Wait();
}

void Solver::Iterate() {
  const bool displays = Due(param().display());
  if (param().debug_info()) net_->set_debug_info(displays);

  queue_->ClearGradients();
  RunCallbacks(on_start_);

  for (int pass = 1; pass <= param().iter_size(); ++pass) {
    queue_->ForwardBackward(iter_, /*ends_iteration=*/pass == param().iter_size());
  }
  if (schedule_->follows_loss() || !on_gradients_ready_.empty()) queue_->Wait();
  if (schedule_->follows_loss()) schedule_->NoteLoss(iter_, smoothed_loss());
  RunCallbacks(on_gradients_ready_);

  UpdateWeights();
  if (displays) Display(learning_rate_);
  ++iter_;
}

void Solver::ApplyUpdate() {
  RunCollective("apply an update", [this] { replica_->AverageGradients(); });
  UpdateWeights();
  ++iter_;
  finished_batches_ = replica_->batches_done();
}

// Returns the learning rate that it has used.
void Solver::UpdateWeights() {
  learning_rate_ = schedule_->Advance(iter_);
  updater_->SetLearningRate(learning_rate_, schedule_->GradientScale(iter_), iter_);
  queue_->Update();
  queue_->Submit();
  GraphOf(*net_).RefreshViews();
}

// A callback may read and change the gradients, so it has to come after all that is queued.
void Solver::RunCallbacks(const std::vector<std::function<void()>>& callbacks) {
  if (callbacks.empty()) return;
  queue_->Submit();
  GraphOf(*net_).RefreshViews();
  // NOLINTNEXTLINE(modernize-loop-convert): a callback may add another.
  for (std::size_t i = 0; i < callbacks.size(); ++i) std::function<void()>{callbacks[i]}();
}

void Solver::RunCollective(const std::string& activity, const std::function<void()>& work) {
  replica_->RunCollective(activity, {iter_, *schedule_, test_nets_}, work);
}

// No update has been made since the bad pass, so the count of iterations goes back to it.
void Solver::FailAt(std::int64_t iteration, std::int64_t pass, const PassStatus& status) {
  finished_batches_ -= (iter_ - iteration) * param().iter_size() * CurrentRanks().count;
  iter_ = iteration;
  ContextOf(*net_).ClearStatus();
  ContextOf(*net_).ThrowFault(status);
  if (status.diverged == kFailedElsewhere) {
    throw AnotherRankFailed(Text("another rank has met an error at iteration ", iter_, ", so training has stopped"));
  }
  const std::string culprit = FindNonFinite(*net_, pass);
  throw Error(definition_.origin.Field("base_lr"),
              Text("the loss is ", std::isnan(status.loss) ? "NaN" : "infinite", " at iteration ", iter_,
                   ", so training has stopped", culprit.empty() ? "" : ": ", culprit, "; lower ",
                   schedule_->DescribeLearningRate(), ", or look for values in the data that are huge or not finite"));
}

void Solver::HandleAction() {
  const SolverAction action = replica_->Agree(action_function_ ? action_function_() : SolverAction::kNone);
  if (action == SolverAction::kStop) stop_requested_ = true;
  if (action == SolverAction::kSnapshot && last_snapshot_ != iter_) Snapshot();
}

void Solver::LoadWeights(const std::filesystem::path& file) {
  LOG_IF(INFO, IsFirstRank()) << "Finetuning from " << file.string();
  net_->LoadWeights(file);
  files_->NoteStartingWeights(file);
  replica_->NoteChange();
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
  queue_->Wait();
  net_->Seek(iteration * param().iter_size());
  const auto is_behind = [&](int step) { return step < iteration; };
  schedule_->state().current_step = static_cast<int>(std::ranges::count_if(param().stepvalue(), is_behind));
  iter_ = saved_iteration_ = iteration;
  replica_->NoteChange();
}

void Solver::AddCallback(std::function<void()> on_start, std::function<void()> on_gradients_ready) {
  if (on_start) on_start_.push_back(std::move(on_start));
  if (on_gradients_ready) on_gradients_ready_.push_back(std::move(on_gradients_ready));
}

float Solver::smoothed_loss() const { return queue_->losses().smoothed(); }

}  // namespace framework
