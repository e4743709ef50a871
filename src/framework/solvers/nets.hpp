// The nets that a solver names.
#pragma once

#include <memory>
#include <vector>

#include "framework/solver.hpp"

namespace framework {

std::shared_ptr<Net> MakeTrainNet(const SolverDefinition& solver, const SolverOptions& options);
// The test nets share the parameters of `train_net`.
std::vector<std::shared_ptr<Net>> MakeTestNets(const SolverDefinition& solver, const SolverOptions& options,
                                               const Net& train_net);

// A test net's seed is derived from the training net's, so that a solver state needs to hold only one.
std::uint64_t TestNetSeed(std::uint64_t train_seed, std::size_t index);

}  // namespace framework
