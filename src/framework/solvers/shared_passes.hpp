// Forward passes whose results all the ranks of a job hear of. The job is null for a process on its own.
#pragma once

#include <cstdint>
#include <vector>

#include "framework/net/score.hpp"

namespace framework {

class Job;

// Returns every rank's results, in the order of the ranks.
std::vector<PassResults> GatherResults(Job* job, const Net& net, PassResults own);

// The batches that one process would test on, dealt to the ranks. The first rank takes them all if the net's batches
// cannot be dealt, or depend on each other.
class SharedTest {
 public:
  SharedTest(Job* job, Net& net, std::int64_t batches);
  SharedTest(const SharedTest&) = delete;
  SharedTest& operator=(const SharedTest&) = delete;
  ~SharedTest();  // Leaves the net as if it had run all the batches so far by itself.

  bool done() const { return batches_done_ == batches_; }
  // Runs the next batches, one on each rank, and returns their results in order.
  std::vector<PassResults> RunRound();

 private:
  Job* job_;
  Net& net_;
  std::int64_t batches_;
  std::int64_t batches_done_ = 0;
  int ranks_ = 1;  // The number of ranks that take part.
};

}  // namespace framework
