// Sees to it that a pass fits on the GPU before it allocates, and gives the workspaces what is left.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <utility>

#include "framework/net/plan/plan.hpp"

namespace framework {

class MemoryFitter {
 public:
  enum class Work : std::uint8_t { kForward, kBackward, kTraining };

  explicit MemoryFitter(Graph& graph) : graph_(graph) {}

  // Sets how much a solver needs besides the net, which a training pass has to leave room for.
  void set_solver_need(std::function<std::size_t()> bytes) { solver_need_ = std::move(bytes); }

  // Throws an Error that says what would fit, if the work does not. `shapes` changes whenever a shape does.
  void Fit(const Plan& plan, Work work, std::uint64_t shapes);
  // After a refusal the net has to be planned again.
  bool has_refused() const { return has_refused_; }
  // This comes before each new plan. A buffer keeps its largest size, but not one that was refused and never used.
  void StartOver();

 private:
  Graph& graph_;
  std::function<std::size_t()> solver_need_;
  std::optional<std::uint64_t> shapes_that_fit_[2];  // The shapes that last fitted, without and with a backward pass.
  bool has_refused_ = false;
};

}  // namespace framework
