// Training: the loop that a solver prototxt describes.
#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "framework/definition.hpp"
#include "framework/net.hpp"

namespace framework {

class Replica;
class Schedule;
class SnapshotFiles;
class TrainingQueue;
class Updater;
struct PassStatus;

struct SolverOptions {
  std::optional<Precision> precision;  // Overrides the solver's `precision` field.
  // These are added to the solver's `train_state`.
  std::optional<int> level;
  std::vector<std::string> stages;
  // `optimize` is that of PlanOptions. Without `keep_all_blobs`, only the nets' inputs and outputs stay readable.
  bool optimize = true;
  bool keep_all_blobs = true;
  // An earlier run's snapshots of the same prefix are replaced, rather than moved to a folder PREFIX_earlier_N.
  bool overwrite = false;
};

// What the owner of a solver may ask for between two iterations or test batches.
enum class SolverAction : std::uint8_t { kNone, kSnapshot, kStop };

// A solver runs on CurrentDevice(). It is for the caller to choose a device from `solver_mode`.
class Solver {
 public:
  explicit Solver(SolverDefinition definition, const SolverOptions& options = {});
  explicit Solver(const std::filesystem::path& prototxt, const SolverOptions& options = {});
  Solver(const Solver&) = delete;
  Solver& operator=(const Solver&) = delete;
  ~Solver();

  // Steps up to max_iter, then takes the last snapshot and test.
  void Solve();
  // Runs iterations with their tests, log lines and snapshots. Throws if the loss stops being finite. If an
  // error or a request ends the training early, it calls SaveProgress.
  void Step(std::int64_t iterations);
  // Updates the weights from the gradients as they stand, and counts an iteration.
  void ApplyUpdate();
  void TestAll();

  // Writes PREFIX_iter_N.caffemodel and then PREFIX_iter_N.solverstate, and returns the path of the latter. Throws
  // instead if a weight is not finite.
  std::filesystem::path Snapshot();
  // Takes a snapshot if there are iterations that none holds, unless the solver has no use for snapshots. It only logs
  // a failure, so that it can be called while another error is on its way.
  void SaveProgress();
  // Throws if the state is damaged, or was written for another net or update rule.
  void Restore(const std::filesystem::path& state_file);
  // Restores the latest complete snapshot that has this solver's prefix. Returns false if there is none.
  bool Resume();
  // Starts from these weights, in the training net and in the test nets.
  void LoadWeights(const std::filesystem::path& file);
  // Goes on as if this many iterations were done, in the schedule and in the data.
  void Seek(std::int64_t iteration);

  // The first function is called at the start of each iteration, and the second between its backward pass and its
  // update. Either may be empty.
  void AddCallback(std::function<void()> on_start, std::function<void()> on_gradients_ready);
  // The function is polled between iterations and between test batches.
  void SetActionFunction(std::function<SolverAction()> function) { action_function_ = std::move(function); }

  const caffe::SolverParameter& param() const { return definition_.param; }
  const std::shared_ptr<Net>& net() const { return net_; }
  const std::vector<std::shared_ptr<Net>>& test_nets() const { return test_nets_; }
  std::int64_t iter() const { return iter_; }
  float smoothed_loss() const;  // Returns the mean loss of the last `average_loss` iterations.
  float learning_rate() const { return learning_rate_; }  // Returns the last update's, or 0 before the first.
  bool stopped_early() const { return stop_requested_; }

 private:
  void RunIterations(std::int64_t count);
  void Iterate();
  void UpdateWeights();
  void RunCallbacks(const std::vector<std::function<void()>>& callbacks);
  void Display(float learning_rate);
  void Test(int index);
  void HandleAction();
  void RunCollective(const std::string& activity, const std::function<void()>& work);
  [[noreturn]] void FailAt(std::int64_t iteration, std::int64_t pass, const PassStatus& status);
  std::filesystem::path WriteSnapshot(std::int64_t batches);
  bool Due(std::int64_t interval) const { return interval > 0 && iter_ % interval == 0; }

  SolverDefinition definition_;
  std::shared_ptr<Net> net_;
  std::vector<std::shared_ptr<Net>> test_nets_;
  std::unique_ptr<Schedule> schedule_;
  std::unique_ptr<Updater> updater_;
  std::unique_ptr<Replica> replica_;
  std::unique_ptr<TrainingQueue> queue_;
  std::unique_ptr<SnapshotFiles> files_;
  std::vector<std::function<void()>> on_start_;
  std::vector<std::function<void()>> on_gradients_ready_;
  std::function<SolverAction()> action_function_;
  std::int64_t iter_ = 0;
  float learning_rate_ = 0;
  std::int64_t last_snapshot_ = -1;
  std::int64_t saved_iteration_ = 0;   // The iteration of the last snapshot, or else the one that the run began at.
  std::int64_t finished_batches_ = 0;  // The position in the training data after `iter_` iterations.
  bool takes_snapshots_ = false;
  bool has_checked_parameters_ = false;
  std::vector<std::int64_t> test_starts_;  // While tests run, this holds the pass at which each test net began.
  struct {
    std::int64_t iteration = 0;
    std::chrono::steady_clock::time_point time;
  } last_display_;
  bool stop_requested_ = false;
};

}  // namespace framework
