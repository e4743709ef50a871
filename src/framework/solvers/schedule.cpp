#include "framework/solvers/schedule.hpp"

#include <glog/logging.h>

#include <algorithm>
#include <cmath>

#include "framework/solvers/fields.hpp"

namespace framework {

Schedule::Schedule(const SolverDefinition& solver)
    : param_(solver.param),
      policy_(Choose<Policy>(solver, "lr_policy", param_.lr_policy(),
                             {{"fixed", Policy::kFixed},
                              {"step", Policy::kStep},
                              {"multistep", Policy::kMultistep},
                              {"exp", Policy::kExp},
                              {"inv", Policy::kInv},
                              {"poly", Policy::kPoly},
                              {"sigmoid", Policy::kSigmoid}})) {
  const auto need = [&](bool holds, const char* field, const auto& value, const char* what) {
    if (!holds) FailField(solver, field, " is ", value, ", but lr_policy \"", param_.lr_policy(), "\" needs ", what);
  };
  if (policy_ == Policy::kStep) need(param_.stepsize() > 0, "stepsize", param_.stepsize(), "1 or more");
  if (policy_ == Policy::kPoly) need(param_.max_iter() > 0, "max_iter", param_.max_iter(), "1 or more");
  if (policy_ == Policy::kStep || policy_ == Policy::kMultistep || policy_ == Policy::kExp || policy_ == Policy::kInv) {
    need(param_.gamma() >= 0, "gamma", param_.gamma(), "0 or more");
  }
}

float Schedule::Advance(std::int64_t iteration) { return static_cast<float>(param_.base_lr() * Factor(iteration)); }

double Schedule::Factor(std::int64_t iteration) {
  const auto i = static_cast<double>(iteration);
  const double gamma = param_.gamma();
  switch (policy_) {
    case Policy::kFixed:
      return 1;
    case Policy::kStep:
      current_step_ = static_cast<int>(iteration / param_.stepsize());
      return std::pow(gamma, current_step_);
    case Policy::kMultistep:
      if (current_step_ < param_.stepvalue_size() && iteration >= param_.stepvalue(current_step_)) {
        ++current_step_;
        LOG(INFO) << "MultiStep Status: Iteration " << iteration << ", step = " << current_step_;
      }
      return std::pow(gamma, current_step_);
    case Policy::kExp:
      return std::pow(gamma, i);
    case Policy::kInv:
      return std::pow(1 + gamma * i, -param_.power());
    case Policy::kPoly:
      return std::pow(std::max(1 - i / param_.max_iter(), 0.0), param_.power());  // A script can step past max_iter.
    case Policy::kSigmoid:
      return 1 / (1 + std::exp(-gamma * (i - param_.stepsize())));
  }
  return 1;
}

}  // namespace framework
