// The learning rate at each iteration, by the solver's `lr_policy` and warm-up.
#pragma once

#include <cstdint>
#include <optional>

#include "framework/definition.hpp"
#include "framework/io/solver_state.hpp"

namespace framework {

class Schedule {
 public:
  explicit Schedule(const SolverDefinition& solver);

  // To be called once for each iteration, in order: `multistep` takes at most one step a call.
  float Advance(std::int64_t iteration);

  // How often the rate has dropped. Solver states hold it.
  int current_step() const { return current_step_; }
  void set_current_step(int step) { current_step_ = step; }

  // The plateau policy has to hear each iteration's smoothed loss before Advance, and has more for a state to hold.
  bool follows_loss() const { return policy_ == Policy::kPlateau; }
  void NoteLoss(std::int64_t iteration, float loss);
  std::optional<StoredSolverState::Plateau> plateau() const {
    return follows_loss() ? std::optional(plateau_) : std::nullopt;
  }
  void set_plateau(const StoredSolverState::Plateau& plateau) { plateau_ = plateau; }

 private:
  enum class Policy : std::uint8_t {
    kFixed,
    kStep,
    kPlateau,
    kMultistep,
    kExp,
    kInv,
    kPoly,
    kSigmoid,
    kCosine,
    kDarknet
  };

  double Factor(std::int64_t iteration);

  const caffe::SolverParameter& param_;
  Policy policy_;
  int current_step_ = 0;
  StoredSolverState::Plateau plateau_;
};

}  // namespace framework
