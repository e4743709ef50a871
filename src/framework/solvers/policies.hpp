// The ways in which the learning rate can follow the iteration: the values of a solver's `lr_policy`.
#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "framework/definition.hpp"
#include "framework/io/solver_state.hpp"

namespace framework {

// What a policy remembers from one iteration to the next. Solver states hold it.
struct ScheduleState {
  int current_step = 0;  // How often the learning rate has dropped.
  StoredSolverState::Plateau plateau;
};

// Iterations are counted from 0. Only the first member is required.
struct LearningRatePolicy {
  // It is called once for each iteration, in order.
  double (*learning_rate)(const caffe::SolverParameter& solver, std::int64_t iteration, ScheduleState& state) = nullptr;
  // Throws if a field that the policy reads is wrong.
  void (*check)(const SolverDefinition& solver) = nullptr;
  // Whether it reads the lowest loss so far from the state's plateau.
  bool follows_loss = false;
  // Whether it makes its own use of min_lr. Otherwise the learning rate is kept from falling below that.
  bool reads_min_lr = false;
  // The gradients are divided by this, besides iter_size.
  float (*gradient_divisor)(const caffe::SolverParameter& solver, std::int64_t iteration) = nullptr;
  // What messages call the learning rate, if the user has not written it as base_lr.
  const char* name_in_messages = nullptr;
};

std::map<std::string, LearningRatePolicy> StandardPolicies();

}  // namespace framework
