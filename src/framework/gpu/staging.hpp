// Copies between the host and the GPU that never make the host wait for the compute stream.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>

namespace framework::gpu {

// One batch on its way in: from pinned memory, over a copy stream, to a buffer that the compute stream then reads.
// One thread at a time may use it.
class Staging {
 public:
  Staging();
  ~Staging();

  // Returns at least `bytes` of pinned host memory to fill, after waiting until the previous Send has read it.
  void* Acquire(std::size_t bytes);
  // Starts the copy of the first `bytes`. It waits, on the GPU, until the work of the previous Receive is done.
  void Send(std::size_t bytes);
  // Calls `use` with the GPU address. The work that it queues on the compute stream starts once the copy has arrived.
  void Receive(const std::function<void(const void*)>& use);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// A few bytes on their way out.
class Readback {
 public:
  explicit Readback(std::size_t bytes);
  ~Readback();

  void Start(const void* address);  // Starts to copy the bytes as they will be after all the work queued so far.
  const void* Wait();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// Copies within the GPU's memory, on the compute stream.
void Copy(void* to, const void* from, std::size_t bytes);

}  // namespace framework::gpu
