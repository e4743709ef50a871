// Stopwatches.
#pragma once

#include <chrono>

#include "caffe/common.hpp"

namespace caffe {

// It waits for the current device before it reads the clock.
class Timer {
 public:
  Timer() = default;
  virtual ~Timer() = default;

  void Start();
  void Stop();
  float Seconds();  // These stop the timer.
  float MilliSeconds() { return Seconds() * 1e3F; }
  float MicroSeconds() { return Seconds() * 1e6F; }

  bool initted() const { return true; }
  bool running() const { return is_running_; }
  bool has_run_at_least_once() const { return has_run_; }

 private:
  virtual std::chrono::steady_clock::time_point Now() const;

  std::chrono::steady_clock::time_point start_;
  std::chrono::steady_clock::time_point stop_;
  bool is_running_ = false;
  bool has_run_ = false;
};

class CPUTimer : public Timer {
  std::chrono::steady_clock::time_point Now() const override { return std::chrono::steady_clock::now(); }
};

}  // namespace caffe
