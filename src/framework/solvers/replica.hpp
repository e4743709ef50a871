// A solver as one of the ranks of a job: what keeps it equal to the others. Outside a job it changes nothing.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "framework/core/ranks.hpp"
#include "framework/solver.hpp"

namespace framework {

class GradientReducer;
class Job;

// Gives every rank the first one's. For work that runs Together.
void BroadcastWeights(Job& job, const Net& net);

class Replica {
 public:
  // What a solver has to share, besides its training net and histories.
  struct Progress {
    std::int64_t& iteration;
    Schedule& schedule;
    const std::vector<std::shared_ptr<Net>>& test_nets;
  };

  // Gives the net its shard of the data, by CurrentRanks().
  Replica(const caffe::SolverParameter& solver, Net& net, const std::vector<std::shared_ptr<Blob>>& history);
  Replica(const Replica&) = delete;
  Replica& operator=(const Replica&) = delete;
  ~Replica();

  // As Job::Together. The first time, and after any rank has noted a change, all take on the first rank's state.
  void RunCollective(const std::string& activity, const Progress& progress, const std::function<void()>& work);
  void NoteChange() { changed_ = true; }

  // The position in the training data, as one process counts it: the batches that all the ranks have had.
  std::int64_t batches_done() const;
  void SeekBatch(std::int64_t batches);

  // The rest is for work that runs Together.

  Job* job() const { return job_.get(); }  // Null outside a job.
  // For passes that a solver did not run as training passes. Both average the statistics too.
  void AverageGradients();
  float AverageLoss(float own);

  // What all the ranks do, if any wishes it. Asking the others makes the host wait, so a wish is kept for up to a
  // quarter of a second, or until CallVote.
  SolverAction Agree(SolverAction wish);
  void CallVote() { calls_until_vote_ = 0; }

 private:
  void TakeShard(Ranks ranks);
  void Align(const Progress& progress);
  void Vote();

  const caffe::SolverParameter& solver_;
  Net& net_;
  const std::vector<std::shared_ptr<Blob>>& history_;
  std::shared_ptr<Job> job_;
  std::unique_ptr<GradientReducer> reducer_;
  bool changed_ = true;

  struct Wishes {
    bool stop = false;
    bool snapshot = false;
  };
  Wishes own_;     // Since the last vote.
  Wishes agreed_;  // And not yet acted on.
  std::int64_t calls_since_vote_ = 0;
  std::int64_t calls_until_vote_ = 0;
  std::chrono::steady_clock::time_point last_vote_;
};

}  // namespace framework
