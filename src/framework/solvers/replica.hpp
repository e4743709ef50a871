// Keeps a solver equal to those of the other ranks of its job. Outside a job it changes nothing.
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

// Gives every rank the first rank's weights. Call it inside RunCollective.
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

  // Works like Job::RunCollective. The first time, and after any rank has noted a change, all ranks take on the first
  // one's state.
  void RunCollective(const std::string& activity, const Progress& progress, const std::function<void()>& work);
  void NoteChange() { changed_ = true; }

  // Returns the position in the training data as one process would count it: the batches that all the ranks have had.
  std::int64_t batches_done() const;
  void SeekBatch(std::int64_t batches);

  // The members below may be called only inside RunCollective.

  Job* job() const { return job_.get(); }  // Returns null outside a job.
  // These are for passes that a script ran outside the solver. Both average the statistics too.
  void AverageGradients();
  float AverageLoss(float own);

  // Returns the action that all the ranks take, if any of them has requested it. Asking the others makes the host wait,
  // so a request is held back for up to a quarter of a second, or until CallVote.
  SolverAction Agree(SolverAction request);
  void CallVote() { calls_until_vote_ = 0; }

 private:
  void TakeShard(Ranks ranks);
  void SynchronizeWithFirstRank(const Progress& progress);
  void Vote();

  const caffe::SolverParameter& solver_;
  Net& net_;
  const std::vector<std::shared_ptr<Blob>>& history_;
  std::shared_ptr<Job> job_;
  std::unique_ptr<GradientReducer> reducer_;
  bool changed_ = true;

  struct Requests {
    bool stop = false;
    bool snapshot = false;
  };
  Requests own_;     // This rank's requests since the last vote.
  Requests agreed_;  // The requests that were agreed on, and have not been carried out yet.
  std::int64_t calls_since_vote_ = 0;
  std::int64_t calls_until_vote_ = 0;
  std::chrono::steady_clock::time_point last_vote_;
};

}  // namespace framework
