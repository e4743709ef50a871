#include "tools/commands/darknet/recorder.hpp"

#include <glog/logging.h>

#include <algorithm>
#include <iostream>
#include <utility>

#include "framework/core/units.hpp"
#include "framework/io/files.hpp"
#include "tools/cli/flags.hpp"
#include "tools/commands/darknet/flags.hpp"

namespace framework::tools {

Recorder::Recorder(const TrainingSetup& setup, Solver& solver, std::int64_t max_batches)
    : setup_(setup),
      net_(*solver.net()),
      max_batches_(max_batches),
      backups_(setup.data.Folder("backup") / setup.name(), FLAGS_overwrite),
      numbered_interval_(FLAGS_saveweights > 0
                             ? FLAGS_saveweights
                             : setup.data.keys().Integer(
                                   "saveweights", max_batches < 10000 || setup.task.is_classifier ? 1000 : 10000, 1)),
      last_interval_(setup.data.keys().Integer("savelast", 100, 1)) {
  std::optional<Image> earlier;
  if (!FLAGS_chart.empty()) ReadImage(FLAGS_chart, Colour::kBgr, earlier.emplace());
  chart_.emplace(max_batches, setup.max_chart_loss, std::move(earlier));
  if (setup.task.epochs_between_scores > 0) validation_ = setup.task.make_validation(setup.net, setup.data, &net_);
}

void Recorder::Start(std::int64_t iteration, std::int64_t images_per_iteration, std::int64_t burn_in) {
  const std::int64_t images = net_.layers().front()->source()->num_items();
  iterations_per_epoch_ = static_cast<double>(images) / static_cast<double>(images_per_iteration);
  scoring_interval_ = std::max<std::int64_t>(setup_.task.epochs_between_scores * images / images_per_iteration, 100);
  progress_.next_scoring = std::max(iteration + scoring_interval_, burn_in);
  progress_.iteration = first_iteration_ = iteration;
  ScoreEarlierBest();
  start_ = Clock::now();
}

void Recorder::Record(const TrainingProgress& step, bool is_asked_to_save, darknet::WeightAverage* average) {
  const std::int64_t before = progress_.iteration;
  const auto has_passed = [&](std::int64_t interval) { return step.iteration / interval > before / interval; };
  const bool is_last = step.iteration >= max_batches_;
  Advance(step);
  setup_.task.print(progress_);
  chart_->AddLoss(step.iteration, progress_.average_loss);
  if (validation_ && (step.iteration >= progress_.next_scoring || is_last)) Score();

  if (has_passed(numbered_interval_))
    backups_.Save(net_, Text(step.iteration / numbered_interval_ * numbered_interval_));
  constexpr double kMostSecondsUnsaved = 60;
  const auto save = [&] { SaveLast(average); };
  if (is_asked_to_save || is_last || saving_.seconds_since() > kMostSecondsUnsaved) {
    saving_.Do(save);
  } else if (has_passed(last_interval_)) {
    setup_.data.keys().Has("savelast") ? saving_.Do(save) : saving_.DoIfCheap(save);
  }
  if (is_last) backups_.Save(net_, "final");
  if (is_asked_to_save || is_last) {
    WriteChart();
  } else if (has_passed(100)) {
    drawing_.DoIfCheap([&] { WriteChart(); });
  }
}

void Recorder::SaveLast(darknet::WeightAverage* average) {
  if (progress_.iteration == first_iteration_) return;
  backups_.Save(net_, "last");
  if (average != nullptr && average->has_started()) average->WithAverage([&] { backups_.Save(net_, "ema"); });
}

void Recorder::LogEnd() const {
  LOG(INFO) << "Trained for " << Plural(progress_.iteration - first_iteration_, "iteration") << " in "
            << SecondsSince(start_) << " s"
            << (PeakGpuMemory() > 0 ? ", with " + ByteSize(PeakGpuMemory()) + " of GPU memory" : "");
  LOG_IF(INFO, progress_.iteration < max_batches_)
      << "Stopped early. To go on, train from " << backups_.FileOf("last").string();
}

void Recorder::Advance(const TrainingProgress& step) {
  progress_.average_loss =
      progress_.iteration == first_iteration_ ? step.loss : 0.9F * progress_.average_loss + 0.1F * step.loss;
  progress_.iteration = step.iteration;
  progress_.loss = step.loss;
  progress_.learning_rate = step.learning_rate;
  progress_.seconds = step.seconds;
  progress_.images = step.images;
  progress_.epochs = static_cast<double>(step.iteration) / iterations_per_epoch_;
  progress_.hours_left = SecondsSince(start_) / 3600 *
                         static_cast<double>(std::max<std::int64_t>(max_batches_ - step.iteration, 0)) /
                         static_cast<double>(step.iteration - first_iteration_);
}

void Recorder::ScoreEarlierBest() {
  if (!validation_ || !backups_.is_resumed() || !std::filesystem::exists(backups_.FileOf("best"))) return;
  const Validation best = setup_.task.make_validation(setup_.net, setup_.data, nullptr);
  try {
    best.net->LoadWeights(backups_.FileOf("best"));
    best.net->RequireWeights();
    progress_.best_score = best.score(/*prints=*/false);
  } catch (const Error&) {
    return;
  }
  backups_.Adopt("best");
  LOG(INFO) << backups_.FileOf("best").string() << " has a " << (setup_.task.is_classifier ? "score" : "mAP") << " of "
            << progress_.best_score;
}

void Recorder::Score() {
  progress_.next_scoring = progress_.iteration + scoring_interval_;
  const double score = progress_.last_score.emplace(validation_->score(/*prints=*/true));
  chart_->AddScore(progress_.iteration, score);
  if (score < progress_.best_score) return;
  progress_.best_score = score;
  std::cout << setup_.task.new_best << std::flush;
  backups_.Save(net_, "best");
}

void Recorder::WriteChart() {
  const std::string png = chart_->EncodePng(
      Text("iteration ", progress_.iteration, "    average loss ", Fixed(progress_.average_loss, 4),
           progress_.last_score ? Text("    best score ", Fixed(100 * progress_.best_score, 1), '%') : "",
           "    hours left ", Fixed(progress_.hours_left, 2)));
  try {
    for (const std::string& file : {std::string("chart.png"), Text("chart_", setup_.name(), ".png")})
      WriteFile(file, png);
  } catch (const Error& error) {
    LOG_IF(WARNING, !std::exchange(has_warned_of_chart_, true)) << error.what();
  }
}

}  // namespace framework::tools
