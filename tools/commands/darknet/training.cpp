#include "tools/commands/darknet/training.hpp"

#include <glog/logging.h>

#include <algorithm>
#include <utility>

#include "framework/core/out_of_memory.hpp"
#include "framework/core/ranks.hpp"
#include "framework/families/darknet/cfg/translate.hpp"
#include "framework/families/darknet/schedule.hpp"
#include "framework/families/darknet/weight_average.hpp"
#include "framework/families/darknet/weights.hpp"
#include "framework/parallel/job.hpp"
#include "framework/solver.hpp"
#include "tools/cli/device_choice.hpp"
#include "tools/cli/flags.hpp"
#include "tools/cli/ranks.hpp"
#include "tools/cli/signals.hpp"
#include "tools/commands/darknet/console.hpp"
#include "tools/commands/darknet/flags.hpp"
#include "tools/commands/darknet/recorder.hpp"

namespace framework::tools {
namespace {

SolverOptions OptionsFromFlags() {
  const Precision default_precision = CurrentDevice() == Device::kGpu ? Precision::kTf32 : Precision::kFp32;
  return {
      .precision = PrecisionFlag().value_or(default_precision), .optimize = !FLAGS_unplanned, .keep_all_blobs = false};
}

// Returns the most drastic of the actions that signals have asked any rank for.
SolverAction AgreeOnAction() {
  SolverAction action = SignalWatcher::TakeAction();
  if (const std::shared_ptr<Job> job = Job::Current()) {
    job->RunCollective("end an iteration", [&] { action = std::ranges::max(job->Gather(action)); });
  }
  return action;
}

// Iterations are Darknet's: an update by all the ranks counts as one for each of them.
class Training {
 public:
  explicit Training(const TrainingSetup& setup)
      : setup_(setup),
        images_per_iteration_(darknet::Batching(setup.cfg.net).rows_per_iteration()),
        solver_(setup.solver, OptionsFromFlags()) {
    LogPrecision(solver_.net()->plan_options());
    if (IsFirstRank()) recorder_.emplace(setup, solver_, max_batches());
    if (setup.ema_alpha > 0) average_.emplace(*solver_.net(), setup.ema_alpha, max_batches());
  }

  // The first rank reads the weights for all.
  void StartFrom(const std::string& weights) {
    if (!recorder_) return;
    const Net& net = *solver_.net();
    if (!darknet::LoadBackboneOfLargerNet(net, weights)) solver_.LoadWeights(weights);
    if (FLAGS_clear) darknet::SetImagesSeen(net, 0);
    const std::uint64_t done = darknet::ImagesSeen(net) / images_per_iteration_;
    if (std::cmp_greater_equal(done, max_batches())) {
      throw Error(Origin(weights),
                  Text("has been trained for ", done, " iterations, and max_batches is ", max_batches(),
                       "; add -clear to start again from these weights, or raise max_batches"));
    }
    solver_.Seek(static_cast<std::int64_t>(done) / ranks_);
    recorder_->backups().NoteStartingWeights(weights);
    if (done > 0) recorder_->backups().NoteResumed(weights);
  }

  void Run() {
    solver_.Step(0);  // This gives every rank the first one's weights and iteration.
    if (recorder_) recorder_->Start(iteration(), images_per_iteration_, solver_.param().darknet_schedule().burn_in());
    try {
      const SignalWatcher signals(SolverAction::kStop, SolverAction::kSnapshot);
      while (iteration() < max_batches() && Iterate() != SolverAction::kStop) {
      }
    } catch (...) {
      SaveProgress();
      throw;
    }
    if (recorder_) recorder_->LogEnd();
  }

 private:
  std::int64_t iteration() const { return solver_.iter() * ranks_; }
  std::int64_t max_batches() const { return std::int64_t{solver_.param().max_iter()} * ranks_; }
  darknet::WeightAverage* average() { return average_ ? &*average_ : nullptr; }

  SolverAction Iterate() {
    const Clock::time_point begun = Clock::now();
    const double learning_rate =
        darknet::LearningRate(solver_.param(), solver_.iter()) * darknet::RateFactor(setup_.cfg);
    solver_.Step(1);
    if (average_) average_->Update(iteration() - ranks_, iteration());
    const SolverAction action = AgreeOnAction();
    if (recorder_) {
      recorder_->Record({.iteration = iteration(),
                         .loss = solver_.smoothed_loss(),
                         .learning_rate = learning_rate,
                         .seconds = SecondsSince(begun),
                         .images = iteration() * images_per_iteration_},
                        action != SolverAction::kNone, average());
    }
    return action;
  }

  void SaveProgress() {
    try {
      if (recorder_) recorder_->SaveLast(average());
    } catch (const Error& error) {
      LOG(WARNING) << "The latest iterations cannot be saved: " << error.what();
    }
  }

  const TrainingSetup& setup_;
  int ranks_ = CurrentRanks().count;
  std::int64_t images_per_iteration_;
  Solver solver_;
  std::optional<Recorder> recorder_;
  std::optional<darknet::WeightAverage> average_;
};

// Tries an iteration with more and more subdivisions, and throws an error that names the first value that fits.
[[noreturn]] void FailWithWhatFits(const TrainingSetup& setup, const Error& error) {
  darknet::Cfg cfg = setup.cfg;
  const darknet::Section as_given = cfg.net;
  const int batch = cfg.net.Integer("batch", 1, 1);
  const std::string problem = " does not fit: " + error.message().substr(0, error.message().find(';'));
  for (int subdivisions = darknet::Batching(cfg.net).subdivisions + 1; subdivisions <= batch; ++subdivisions) {
    if (batch % subdivisions != 0) continue;
    LOG(INFO) << "The GPU is out of memory. Trying subdivisions=" << subdivisions;
    cfg.net.Replace("subdivisions", Text(subdivisions));
    try {
      Solver(TrainingSetup(setup.task, setup.data, cfg).solver, OptionsFromFlags()).Step(1);
    } catch (const OutOfGpuMemory&) {
      continue;
    }
    as_given.Fail("subdivisions", Text(problem, "; subdivisions=", subdivisions, " fits"));
  }
  as_given.Fail("width",
                Text(problem, "; no subdivisions would help, so lower width and height, or use --precision bf16"));
}

}  // namespace

TrainingSetup::TrainingSetup(const TrainingTask& task, const darknet::DataFile& data, darknet::Cfg parsed)
    : task(task), data(data), cfg(std::move(parsed)) {
  const darknet::TranslationOptions options{.ranks = CurrentRanks().count, .trains_classifier = task.is_classifier};
  net = darknet::TranslateNet(cfg, options);
  NetDefinition with_images = net;
  task.attach_images(cfg, data, with_images);
  solver = darknet::TranslateSolver(cfg, options);
  ema_alpha = cfg.net.Number("ema_alpha", 0);
  if (ema_alpha < 0 || ema_alpha >= 1) cfg.net.Fail("ema_alpha", " has to be at least 0, and below 1");
  max_chart_loss = cfg.net.Number("max_chart_loss", 20);
  if (max_chart_loss <= 0) cfg.net.Fail("max_chart_loss", " has to be above 0");
  darknet::RequireTrainable(cfg, net);
  *solver.param.mutable_train_net_param() = std::move(with_images.param);
  solver.origin.SetEntries("train_net_param", {net.origin});
  solver.param.set_random_seed(FLAGS_random_seed);
}

void Train(const TrainingTask& task, const Operands& operands) {
  LOG_IF(WARNING, FLAGS_mjpeg_port >= 0) << "-mjpeg_port opens no port; the chart goes to chart.png";
  RunOnRanks([&] {
    const darknet::DataFile data(operands[0]);
    TrainingSetup setup(task, data, darknet::ReadCfg(operands[1]));
    ChooseDeviceOfRank(setup.solver);
    try {
      Training training(setup);
      if (operands.size() > 2) training.StartFrom(operands[2]);
      training.Run();
    } catch (const OutOfGpuMemory& error) {
      if (CurrentRanks().count > 1) throw;
      FailWithWhatFits(setup, error);
    }
  });
}

}  // namespace framework::tools
