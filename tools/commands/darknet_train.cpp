// Implements `detector train` with a Solver made from the cfg. Progress lines and file names are the same as Darknet's.
#include <glog/logging.h>

#include <algorithm>
#include <chrono>
#include <iomanip>
#include <iostream>
#include <optional>
#include <utility>

#include "framework/core/out_of_memory.hpp"
#include "framework/core/units.hpp"
#include "framework/families/darknet/cfg/keys.hpp"
#include "framework/families/darknet/cfg/net_builder.hpp"
#include "framework/families/darknet/cfg/translate.hpp"
#include "framework/families/darknet/schedule.hpp"
#include "framework/families/darknet/weights.hpp"
#include "framework/solver.hpp"
#include "tools/cli/device_choice.hpp"
#include "tools/cli/flags.hpp"
#include "tools/cli/signals.hpp"
#include "tools/commands/darknet.hpp"
#include "tools/commands/darknet_backups.hpp"

DEFINE_bool(map, false, "score the valid list every four epochs of training, and keep the best weights");
DEFINE_bool(clear, false, "train from iteration 0, however many images the weights have seen");
DEFINE_int32(random_seed, -1, "makes training repeatable");

namespace framework::tools {
namespace {

using Clock = std::chrono::steady_clock;

double SecondsSince(Clock::time_point start) { return std::chrono::duration<double>(Clock::now() - start).count(); }

SolverDefinition DefinitionOf(const darknet::Cfg& cfg, NetDefinition net, const darknet::DataFile& data) {
  darknet::AttachImages(cfg, data.TrainList(), net);
  data.RequireClasses(static_cast<int>(net.param.layer(0).darknet_data_param().classes()));
  SolverDefinition solver = darknet::TranslateSolver(cfg);
  darknet::RequireEffectiveLines(cfg);
  *solver.param.mutable_train_net_param() = std::move(net.param);
  solver.origin.SetEntries("train_net_param", {net.origin});
  solver.param.set_random_seed(FLAGS_random_seed);
  return solver;
}

SolverOptions OptionsFromFlags() {
  const Precision default_precision = CurrentDevice() == Device::kGpu ? Precision::kTf32 : Precision::kFp32;
  return {
      .precision = PrecisionFlag().value_or(default_precision), .optimize = !FLAGS_unplanned, .keep_all_blobs = false};
}

class Training {
 public:
  Training(const darknet::Cfg& cfg, const NetDefinition& net, const darknet::DataFile& data)
      : batching_(cfg.net),
        solver_(DefinitionOf(cfg, net, data), OptionsFromFlags()),
        backups_(data.BackupFolder() / net.param.name(), FLAGS_overwrite) {
    LogPrecision(solver_.net()->plan_options());
    if (!FLAGS_map) return;
    scorer_.emplace(net, data, darknet::kScoringThreshold, solver_.net().get());
    valid_ = data.ReadValidImages(scorer_->classes());
  }

  void StartFrom(const std::string& weights) {
    const Net& net = *solver_.net();
    if (!darknet::LoadBackboneOfLargerNet(net, weights)) solver_.LoadWeights(weights);
    if (FLAGS_clear) darknet::SetImagesSeen(net, 0);
    const std::uint64_t done = darknet::ImagesSeen(net) / batching_.rows_per_iteration();
    if (std::cmp_greater_equal(done, iterations())) {
      throw Error(Origin(weights), Text("has been trained for ", done, " iterations, and max_batches is ", iterations(),
                                        "; add -clear to start again from these weights, or raise max_batches"));
    }
    solver_.Seek(static_cast<std::int64_t>(done));
    backups_.NoteStartingWeights(weights);
    if (done > 0) backups_.NoteResumed(weights);
  }

  // A resumed run has to beat the best weights so far. Those of another net are left to be moved aside.
  void ScoreEarlierBest(const NetDefinition& net, const darknet::DataFile& data) {
    if (!scorer_ || !backups_.is_resumed() || !std::filesystem::exists(backups_.FileOf("best"))) return;
    YoloNet best(net, data, darknet::kScoringThreshold);
    try {
      best.detector().LoadWeights(backups_.FileOf("best"));
      best.detector().net()->RequireWeights();
    } catch (const Error&) {
      return;
    }
    best_ = MeanAveragePrecision(best, valid_);
    backups_.Adopt("best");
    LOG(INFO) << backups_.FileOf("best").string() << " has a mAP of " << best_;
  }

  void Run() {
    first_iteration_ = solver_.iter();
    try {
      RunIterations();
    } catch (...) {
      SaveProgress();
      throw;
    }
  }

 private:
  void RunIterations() {
    const SignalWatcher signals(SolverAction::kStop, SolverAction::kSnapshot);
    next_scoring_ = std::max(solver_.iter() + ScoringInterval(), solver_.param().darknet_schedule().burn_in());
    start_ = last_save_ = Clock::now();
    while (solver_.iter() < iterations()) {
      Iterate();
      if (scorer_ && (solver_.iter() >= next_scoring_ || solver_.iter() == iterations())) Score();
      const SolverAction action = SignalWatcher::TakeAction();
      SaveIfDue(action != SolverAction::kNone);
      if (action == SolverAction::kStop) {
        LOG(INFO) << "Stopped early. To go on, train from " << backups_.FileOf("last").string();
        return;
      }
    }
    Save("final");
    LOG(INFO) << "Trained for " << Plural(iterations() - first_iteration_, "iteration") << " in "
              << SecondsSince(start_) << " s"
              << (PeakGpuMemory() > 0 ? ", with " + ByteSize(PeakGpuMemory()) + " of GPU memory" : "");
  }

  void SaveProgress() {
    try {
      if (solver_.iter() > first_iteration_) Save("last");
    } catch (const Error& error) {
      LOG(WARNING) << "The latest iterations cannot be saved: " << error.what();
    }
  }

  std::int64_t iterations() const { return solver_.param().max_iter(); }

  void Iterate() {
    const Clock::time_point begun = Clock::now();
    const double learning_rate =
        darknet::LearningRate(solver_.param(), solver_.iter()) * static_cast<double>(batching_.rows);
    solver_.Step(1);
    const float loss = solver_.smoothed_loss();
    average_loss_ = 0.9F * average_loss_.value_or(loss) + 0.1F * loss;
    const std::int64_t done = solver_.iter();
    const double hours_left = SecondsSince(start_) / 3600 * static_cast<double>(iterations() - done) /
                              static_cast<double>(done - first_iteration_);
    std::cout << Text(std::fixed, ' ', done, ": ", loss, ", ", *average_loss_, " avg loss, ", learning_rate, " rate, ",
                      SecondsSince(begun), " seconds, ", done * batching_.rows_per_iteration(), " images, ", hours_left,
                      " hours left\n")
              << std::flush;
  }

  std::int64_t ScoringInterval() const {
    const std::int64_t images = solver_.net()->layers().front()->source()->num_items();
    return std::max<std::int64_t>(4 * images / batching_.rows_per_iteration(), 100);
  }

  void Score() {
    next_scoring_ = solver_.iter() + ScoringInterval();
    const double mean = PrintScores(*scorer_, valid_);
    if (mean < best_) return;
    best_ = mean;
    Save("best");
  }

  void SaveIfDue(bool asked) {
    constexpr double kSecondsBetweenSaves = 60;
    if (solver_.iter() % (iterations() < 10000 ? 1000 : 10000) == 0) Save(Text(solver_.iter()));
    if (!asked && solver_.iter() < iterations() && SecondsSince(last_save_) < kSecondsBetweenSaves) return;
    Save("last");
    last_save_ = Clock::now();
  }

  void Save(const std::string& tag) { backups_.Save(*solver_.net(), tag); }

  darknet::Batching batching_;
  Solver solver_;
  DarknetBackups backups_;
  std::optional<YoloNet> scorer_;
  std::vector<darknet::LabelledImage> valid_;

  std::int64_t first_iteration_ = 0;
  std::int64_t next_scoring_ = 0;
  double best_ = 0;
  std::optional<float> average_loss_;
  Clock::time_point start_;
  Clock::time_point last_save_;
};

// Tries an iteration with more and more subdivisions, and throws an error that names the first value that fits.
[[noreturn]] void FailWithWhatFits(darknet::Cfg cfg, const darknet::DataFile& data, const Error& error) {
  const darknet::Section as_given = cfg.net;
  const int batch = cfg.net.Integer("batch", 1, 1);
  const std::string problem = " does not fit: " + error.message().substr(0, error.message().find(';'));
  for (int subdivisions = darknet::Batching(cfg.net).subdivisions + 1; subdivisions <= batch; ++subdivisions) {
    if (batch % subdivisions != 0) continue;
    LOG(INFO) << "The GPU is out of memory. Trying subdivisions=" << subdivisions;
    cfg.net.Replace("subdivisions", Text(subdivisions));
    try {
      Solver(DefinitionOf(cfg, darknet::TranslateNet(cfg), data), OptionsFromFlags()).Step(1);
    } catch (const OutOfGpuMemory&) {
      continue;
    }
    as_given.Fail("subdivisions", Text(problem, "; subdivisions=", subdivisions, " fits"));
  }
  as_given.Fail("width",
                Text(problem, "; no subdivisions would help, so lower width and height, or use --precision bf16"));
}

}  // namespace

void TrainDarknetDetector(const Operands& operands) {
  const darknet::DataFile data(operands[0]);
  const darknet::Cfg cfg = darknet::ReadCfg(operands[1]);
  const NetDefinition net = darknet::TranslateNet(cfg);
  ChooseDevice();
  try {
    Training training(cfg, net, data);
    if (operands.size() > 2) training.StartFrom(operands[2]);
    training.ScoreEarlierBest(net, data);
    training.Run();
  } catch (const OutOfGpuMemory& error) {
    FailWithWhatFits(cfg, data, error);
  }
}

}  // namespace framework::tools
