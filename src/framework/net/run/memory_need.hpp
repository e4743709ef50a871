// What a net needs on the GPU, known before anything is allocated.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "framework/net/plan/plan.hpp"

namespace framework {

// The sizes are in bytes.
struct MemoryNeed {
  std::size_t parameters = 0;   // This includes their gradients, if there is a backward pass.
  std::size_t copies = 0;       // Copies of the weights in other formats.
  std::size_t activations = 0;  // This includes everything else that grows with the batch.
  std::size_t others = 0;       // A solver's histories and test nets.

  bool backward = false;
  std::int64_t batch = 0;
  std::string largest_blobs;  // This lists the three largest blobs, for a message.

  std::size_t without_parameters() const { return copies + activations; }
  std::size_t least() const { return parameters + copies + activations + others; }
  // Returns the workspace that convolutions and matrix products may have for speed, where memory is plentiful.
  std::size_t workspace() const;
};

// Estimates the need of a GPU plan, for the blobs' present shapes.
MemoryNeed EstimateMemory(const Graph& graph, const Plan& plan, bool backward);

// These return the workspace limit that leaves room for the rest, within `capacity` or else on the current GPU. If the
// net does not fit even without a workspace, they throw an Error that says what would.
std::size_t WorkspaceLimitFor(const MemoryNeed& need, std::size_t capacity);
std::size_t WorkspaceLimitFor(const MemoryNeed& need);

}  // namespace framework
