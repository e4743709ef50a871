// The exponential moving average of the convolutions' parameters, which a cfg asks for with ema_alpha.
#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <vector>

#include "framework/net.hpp"

namespace framework::darknet {

// The average starts halfway through the training. 1000 iterations before the end it replaces the weights, so that the
// normalization statistics can follow.
class WeightAverage {
 public:
  WeightAverage(const Net& net, float alpha, std::int64_t max_batches);

  // Call this after each update, with the iterations that were done before it and are done now.
  void Update(std::int64_t before, std::int64_t now);
  bool has_started() const { return !averages_.empty(); }
  // Calls `use` while the net has the average in place of its weights.
  void WithAverage(const std::function<void()>& use);

 private:
  void Swap();

  float alpha_;
  std::int64_t max_batches_;
  std::vector<Blob*> weights_;
  std::deque<Blob> averages_;
};

}  // namespace framework::darknet
