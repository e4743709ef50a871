// What the ranks of a job need from MPI or NCCL.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

#include "framework/core/ranks.hpp"
#include "framework/device.hpp"

namespace framework {

// Every rank has to make the same calls, in the same order and with the same sizes.
class Transport {
 public:
  virtual ~Transport() = default;

  virtual std::string_view name() const = 0;
  virtual Ranks ranks() const = 0;

  // These work on host memory, and return when they are done. No all-reduce may be under way.
  virtual void Broadcast(std::span<std::byte> bytes) = 0;  // The first rank sends.
  virtual void AllGather(std::span<const std::byte> mine, std::span<std::byte> all) = 0;

  // Begins to replace values on the device by their means over the ranks, while other work goes on. They have to be
  // left alone until FinishAllReduces, which on a GPU may only queue a wait.
  virtual void StartAllReduce(Device device, std::span<float> values) = 0;
  virtual void FinishAllReduces(Device device) = 0;
  // Returns whether the all-reduce is a kernel on the GPU.
  virtual bool runs_on_gpu() const { return false; }

  // Returns what has gone wrong in the background, or an empty string. Any thread may ask.
  virtual std::string Failure() const { return ""; }
  // Closes the connection in order. The destructor never waits for other ranks.
  virtual void Close() {}
};

}  // namespace framework
