// Averages a training net's gradients, loss and statistics over the ranks, within its backward pass.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "framework/kit/array.hpp"
#include "framework/net/run/executor.hpp"
#include "framework/parallel/transport.hpp"
#include "framework/solvers/buckets.hpp"
#include "framework/solvers/status_buffer.hpp"

namespace framework {

// While a reducer lives, every training pass of the net averages its loss and status over the ranks. A pass that ends
// an iteration also averages the gradients and statistics.
class GradientReducer {
 public:
  GradientReducer(const caffe::SolverParameter& solver, Net& net, Transport& transport);
  GradientReducer(const GradientReducer&) = delete;
  GradientReducer& operator=(const GradientReducer&) = delete;
  ~GradientReducer();

  const Transport& transport() const { return transport_; }
  const std::vector<Bucket>& buckets() const { return buckets_; }

  // Does the all-reduce at once, for passes that a script ran outside the solver.
  void ReduceNow(bool with_gradients);

 private:
  BackwardHooks MakeHooks(const Plan& plan, bool ends_iteration);
  void Start(std::span<float> values);
  std::span<float> CopyStatus(bool with_statistics, bool back);

  Net& net_;
  Transport& transport_;
  bool overlaps_;
  std::vector<Bucket> buckets_;
  std::vector<Blob*> statistics_;
  Table<StatisticEntry> statistics_table_;
  Array<float> status_buffer_;
  std::int64_t first_pass_ = net_.passes();
};

}  // namespace framework
