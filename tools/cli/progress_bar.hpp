// Shows how far long work has come, if standard error is a terminal.
#pragma once

#include <chrono>
#include <cstdint>
#include <string>

namespace framework::tools {

// The bar appears once the work has taken a second, and disappears when the work ends:
//
//   Training [#########---------------------] 31% 620/2000, 1:05 left
class ProgressBar {
 public:
  // `done` is where resumed work starts.
  ProgressBar(std::string label, std::int64_t total, std::int64_t done = 0);
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();

  void Update(std::int64_t done);  // It is cheap enough to call in every iteration.

 private:
  using Clock = std::chrono::steady_clock;

  std::string label_;
  std::int64_t total_;
  std::int64_t first_;
  Clock::time_point start_ = Clock::now();
  Clock::time_point next_draw_ = start_ + std::chrono::seconds(1);
};

}  // namespace framework::tools
