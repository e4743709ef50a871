// Prints, scores, draws and saves a training run. Only the first rank does that.
#pragma once

#include <functional>
#include <optional>

#include "framework/families/darknet/chart.hpp"
#include "framework/families/darknet/weight_average.hpp"
#include "framework/solver.hpp"
#include "tools/commands/darknet/backups.hpp"
#include "tools/commands/darknet/console.hpp"
#include "tools/commands/darknet/training.hpp"

namespace framework::tools {

// A chore that is due at intervals of iterations. Ours can be so short that it would take most of the time.
class Chore {
 public:
  // Does the work unless that would make it more than a hundredth of the time.
  void DoIfCheap(const std::function<void()>& work) {
    if (SecondsSince(done_at_) >= 100 * seconds_) Do(work);
  }
  void Do(const std::function<void()>& work) {
    const Clock::time_point start = Clock::now();
    work();
    seconds_ = SecondsSince(start);
    done_at_ = Clock::now();
  }
  double seconds_since() const { return SecondsSince(done_at_); }

 private:
  Clock::time_point done_at_ = Clock::now();
  double seconds_ = 0;
};

class Recorder {
 public:
  Recorder(const TrainingSetup& setup, Solver& solver, std::int64_t max_batches);

  DarknetBackups& backups() { return backups_; }

  void Start(std::int64_t iteration, std::int64_t images_per_iteration, std::int64_t burn_in);

  // Takes the progress that only the solver knows.
  void Record(const TrainingProgress& step, bool is_asked_to_save, darknet::WeightAverage* average);
  void SaveLast(darknet::WeightAverage* average);
  void LogEnd() const;

 private:
  void Advance(const TrainingProgress& step);

  // A resumed run has to beat the best weights so far. Those of another net are left to be moved aside.
  void ScoreEarlierBest();
  void Score();

  // A folder that takes no chart is no reason to stop training.
  void WriteChart();

  const TrainingSetup& setup_;
  const Net& net_;
  std::int64_t max_batches_;
  DarknetBackups backups_;
  std::int64_t numbered_interval_;
  std::int64_t last_interval_;
  std::optional<darknet::Chart> chart_;
  std::optional<Validation> validation_;

  TrainingProgress progress_;
  std::int64_t first_iteration_ = 0;
  std::int64_t scoring_interval_ = 0;
  double iterations_per_epoch_ = 1;
  Clock::time_point start_;
  Chore saving_;
  Chore drawing_;
  bool has_warned_of_chart_ = false;
};

}  // namespace framework::tools
