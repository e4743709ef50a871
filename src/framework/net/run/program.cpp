#include "framework/net/run/program.hpp"

#include <glog/logging.h>

#include <utility>

#include "framework/core/recording.hpp"
#include "framework/gpu/graph.hpp"
#include "framework/kit/portable.hpp"

namespace framework {

class Program::GraphSegment {
 public:
  explicit GraphSegment(bool replayable) : replayable_(replayable) {}

  bool replayable() const { return replayable_; }
  void Add(Task task) { tasks_.push_back(std::move(task)); }

  // Returns whether a graph did the work.
  bool Run(const std::uint64_t& shapes) {
    for (const Task& task : tasks_) {
      if (task.prepare) task.prepare();
    }
    if constexpr (kWithCuda) {
      if (std::exchange(shapes_, shapes) != shapes) StartOver();
      if (replayable_ && !graph_ && eager_runs_ >= kRunsBeforeCapture) Capture();
      if (graph_ && recording_->PrepareReplay()) {
        graph_->Replay();
        recording_->FinishReplay();
        return true;
      }
      if (graph_) StartOver();
    }
    RunTasks();
    ++eager_runs_;
    return false;
  }

 private:
  // The first run allocates, and the second times cuDNN's engines.
  static constexpr int kRunsBeforeCapture = 2;
  static constexpr int kMostFailures = 3;

  void RunTasks() const {
    for (const Task& task : tasks_) task.run();
  }

  void StartOver() {
    graph_.reset();
    recording_.reset();
    eager_runs_ = 0;
  }

  // Nothing runs during a capture. If it fails, the eager run that follows does the work, or meets the same error.
  template <class = void>  // It is a template so that builds without CUDA need not link it.
  void Capture() {
    try {
      recording_ = std::make_unique<Recording>();
      graph_ = std::make_unique<gpu::CapturedGraph>([this] { recording_->Record([this] { RunTasks(); }); });
      failures_ = 0;
    } catch (const std::runtime_error& reason) {
      StartOver();
      replayable_ = ++failures_ < kMostFailures;
      LOG_IF(WARNING, !replayable_) << "Part of the net runs without a CUDA graph, because " << reason.what();
    }
  }

  std::vector<Task> tasks_;
  bool replayable_;
  std::uint64_t shapes_ = 0;
  std::int64_t eager_runs_ = 0;
  int failures_ = 0;
  std::unique_ptr<Recording> recording_;
  std::unique_ptr<gpu::CapturedGraph> graph_;
};

Program::Program(std::vector<Task> tasks, bool use_graphs) {
  for (Task& task : tasks) {
    const bool replayable = use_graphs && task.replayable;
    if (segments_.empty() || !replayable || !segments_.back().replayable()) segments_.emplace_back(replayable);
    segments_.back().Add(std::move(task));
  }
}

Program::~Program() = default;

int Program::Run(const std::uint64_t& shapes) {
  int replayed = 0;
  for (GraphSegment& segment : segments_) replayed += segment.Run(shapes) ? 1 : 0;
  return replayed;
}

}  // namespace framework
