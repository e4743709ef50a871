// The nets that a solver names.
#pragma once

#include <memory>
#include <vector>

#include "framework/solver.hpp"

namespace framework {

std::shared_ptr<Net> MakeTrainNet(const SolverDefinition& solver, const SolverOptions& options);
// They use the parameters of `train_net`.
std::vector<std::shared_ptr<Net>> MakeTestNets(const SolverDefinition& solver, const SolverOptions& options,
                                               const Net& train_net);

// Derived, so that one number in a solver state stands for all.
std::uint64_t TestNetSeed(std::uint64_t train_seed, std::size_t index);

}  // namespace framework
