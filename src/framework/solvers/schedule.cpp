#include "framework/solvers/schedule.hpp"

#include <glog/logging.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "framework/families/darknet/schedule.hpp"
#include "framework/solvers/fields.hpp"

namespace framework {

Schedule::Schedule(const SolverDefinition& solver)
    : param_(solver.param),
      policy_(Choose<Policy>(solver, "lr_policy", param_.lr_policy(),
                             {{"fixed", Policy::kFixed},
                              {"step", Policy::kStep},
                              {"multistep", Policy::kMultistep},
                              {"plateau", Policy::kPlateau},
                              {"exp", Policy::kExp},
                              {"inv", Policy::kInv},
                              {"poly", Policy::kPoly},
                              {"sigmoid", Policy::kSigmoid},
                              {"cosine", Policy::kCosine},
                              {"darknet", Policy::kDarknet}})) {
  const auto need = [&](bool holds, const char* field, const auto& value, const std::string& what) {
    if (!holds) FailField(solver, field, " is ", value, ", but lr_policy \"", param_.lr_policy(), "\" needs ", what);
  };
  if (policy_ == Policy::kDarknet) darknet::CheckDarknetSchedule(solver);
  if (policy_ == Policy::kStep) need(param_.stepsize() > 0, "stepsize", param_.stepsize(), "1 or more");
  if (policy_ == Policy::kPoly) need(param_.max_iter() > 0, "max_iter", param_.max_iter(), "1 or more");
  if (policy_ == Policy::kCosine) {
    need(param_.max_iter() > param_.warmup_iter(), "max_iter", param_.max_iter(),
         Text("more than warmup_iter, which is ", param_.warmup_iter()));
    need(param_.min_lr() <= param_.base_lr(), "min_lr", param_.min_lr(),
         Text("no more than base_lr, which is ", param_.base_lr()));
  }
  if (follows_loss()) {
    for (const int size : param_.plateau_winsize()) need(size > 0, "plateau_winsize", size, "1 or more");
  }
  if (policy_ == Policy::kStep || policy_ == Policy::kMultistep || follows_loss() || policy_ == Policy::kExp ||
      policy_ == Policy::kInv) {
    need(param_.gamma() >= 0, "gamma", param_.gamma(), "0 or more");
  }
}

float Schedule::Advance(std::int64_t iteration) {
  const double floor = policy_ == Policy::kCosine ? param_.min_lr() : 0;
  const double rate = std::lerp(floor, double{param_.base_lr()}, Factor(iteration));
  if (iteration >= param_.warmup_iter()) return static_cast<float>(rate);
  const double warmth = static_cast<double>(iteration) / param_.warmup_iter();
  return static_cast<float>(std::lerp(double{param_.warmup_start_lr()}, rate, warmth));
}

void Schedule::NoteLoss(std::int64_t iteration, float loss) {
  if (loss < plateau_.minimum_loss) plateau_ = {.minimum_loss = loss, .last_event = iteration};
}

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
    case Policy::kPlateau:
      if (current_step_ < param_.plateau_winsize_size() &&
          iteration >= plateau_.last_event + param_.plateau_winsize(current_step_)) {
        ++current_step_;
        plateau_.last_event = iteration;
        LOG(INFO) << "Plateau Status: Iteration " << iteration << ", step = " << current_step_;
      }
      return std::pow(gamma, current_step_);
    case Policy::kExp:
      return std::pow(gamma, i);
    case Policy::kDarknet:
      return param_.base_lr() > 0 ? darknet::DarknetRate(param_, iteration) / param_.base_lr() : 0;
    case Policy::kInv:
      return std::pow(1 + gamma * i, -param_.power());
    case Policy::kPoly:
      return std::pow(std::max(1 - i / param_.max_iter(), 0.0), param_.power());  // A script can step past max_iter.
    case Policy::kSigmoid:
      return 1 / (1 + std::exp(-gamma * (i - param_.stepsize())));
    case Policy::kCosine: {
      const double progress = (i - param_.warmup_iter()) / (param_.max_iter() - param_.warmup_iter());
      return (1 + std::cos(std::numbers::pi * std::clamp(progress, 0.0, 1.0))) / 2;
    }
  }
  return 1;
}

}  // namespace framework
