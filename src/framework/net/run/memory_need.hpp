// What a net needs on the GPU, known before anything is allocated.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "framework/net/plan/plan.hpp"

namespace framework {

// In bytes.
struct MemoryNeed {
  std::size_t parameters = 0;   // With their gradients, if there is a backward pass.
  std::size_t copies = 0;       // Of weights, in other formats.
  std::size_t activations = 0;  // And all else that grows with the batch.
  std::size_t others = 0;       // A solver's histories and test nets.

  bool backward = false;
  std::int64_t batch = 0;
  std::string largest_blobs;  // Three of them, for a message.

  std::size_t without_parameters() const { return copies + activations; }
  std::size_t least() const { return parameters + copies + activations + others; }
  // What convolutions and matrix products may have for speed, where memory is plentiful.
  std::size_t workspace() const;
};

// For a plan for the GPU, and the blobs' present shapes.
MemoryNeed EstimateMemory(const Graph& graph, const Plan& plan, bool backward);

// The workspace that leaves room for the rest within `capacity`, or else on the current GPU. Throws an Error that says
// what would fit, if even none is too much.
std::size_t WorkspaceLimitFor(const MemoryNeed& need, std::size_t capacity);
std::size_t WorkspaceLimitFor(const MemoryNeed& need);

}  // namespace framework
