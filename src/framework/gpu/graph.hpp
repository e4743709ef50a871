// Capturing the work that some code queues on the GPU, to replay it or to time it.
#pragma once

#include <functional>
#include <memory>

namespace framework::gpu {

class CapturedGraph {
 public:
  // Calls `work`, whose GPU work is recorded and not run. If it throws, the capture is ended and dropped.
  explicit CapturedGraph(const std::function<void()>& work);
  ~CapturedGraph();

  void Replay() const;
  int launches() const;  // Returns the number of kernels, copies and fills.

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// During a capture, this puts each function's work on a branch of its own. What is queued later waits for both.
void CaptureBranches(const std::function<void()>& first, const std::function<void()>& second);

// During a capture, this puts work that needs nothing from the graph into a second graph, which is replayed first.
// Many small jobs run side by side there.
void CaptureBeforehand(const std::function<void()>& work);

// Calls `work`, waits, and returns the milliseconds that the GPU spent on it.
float Milliseconds(const std::function<void()>& work);

}  // namespace framework::gpu
