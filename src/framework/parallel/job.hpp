// The processes that train together. A process belongs to one job at most, and all its solvers take part in that.
#pragma once

#include <sys/types.h>

#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

#include "framework/error.hpp"
#include "framework/parallel/nccl.hpp"
#include "framework/parallel/transport.hpp"
#include "framework/parallel/watchdog.hpp"

namespace framework {

// The other ranks throw this when one has met an error. That rank reports the cause.
struct AnotherRankFailed : Error {
  using Error::Error;
};

// Except for the accessors, every rank has to make the same calls in the same order, and from one thread at a time.
class Job {
 public:
  static std::shared_ptr<Job> Current();  // Returns null if the process has joined no job.
  // These wait for all the ranks.
  static void Join(std::unique_ptr<Transport> transport);
  static void JoinThroughMpi();  // When the process exits, it leaves the job, or ends it if it has failed.
  static void JoinThroughNccl(const NcclId& id, Ranks ranks);
  static void Leave();  // Call this after the solvers are destroyed.

  explicit Job(std::unique_ptr<Transport> transport);

  Ranks ranks() const { return ranks_; }
  int rank_on_machine() const { return rank_on_machine_; }

  // Runs work that needs all the ranks. `activity` completes "rank 0 is about to", and a rank that is about to do
  // something else is an error, as is one that dies meanwhile. If the work throws, the job cannot go on.
  void RunCollective(const std::string& activity, const std::function<void()>& work);

  // Returns the transport for gradients on the current device: NCCL where it can connect the GPUs, and otherwise MPI.
  Transport& SelectTransport();

  // Gives every rank the first one's values.
  template <class T>
    requires std::is_trivially_copyable_v<T>
  void Broadcast(std::span<T> values) {
    if (!values.empty()) transport_->Broadcast(std::as_writable_bytes(values));
  }
  template <class T>
  T FromFirstRank(T value) {
    Broadcast(std::span(&value, 1));
    return value;
  }

  // Returns every rank's value, in the order of the ranks.
  template <class T>
    requires std::is_trivially_copyable_v<T>
  std::vector<T> Gather(const T& mine) {
    std::vector<T> all(ranks_.count);
    transport_->AllGather(std::as_bytes(std::span(&mine, 1)), std::as_writable_bytes(std::span(all)));
    return all;
  }
  std::vector<std::vector<float>> GatherLists(std::vector<float> mine);  // The lists may differ in length.

 private:
  void Rendezvous(const std::string& activity);
  bool CanUseNccl();
  std::string Failure() const;

  std::unique_ptr<Transport> transport_;
  Ranks ranks_;
  int rank_on_machine_ = 0;
  int ranks_on_these_cores_ = 0;     // The count includes this rank.
  std::map<int, pid_t> neighbours_;  // The ranks whose processes this one can see.

  bool failed_ = false;
  bool has_tried_nccl_ = false;
  std::unique_ptr<Transport> nccl_;  // This carries the gradients of a job that has joined through MPI.

  // The watchdog reads these.
  std::atomic<const Transport*> watched_;
  std::atomic<int> activities_ = 0;  // The number of collectives under way. One that has failed stays counted.
  std::optional<Watchdog> watchdog_;
};

}  // namespace framework
