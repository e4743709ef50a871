#include "framework/solvers/policies.hpp"

#include <glog/logging.h>

#include <algorithm>
#include <cmath>
#include <initializer_list>
#include <numbers>

#include "framework/solvers/fields.hpp"

namespace framework {
namespace {

using Fields = caffe::SolverParameter;

void Need(const SolverDefinition& solver, bool holds, const char* field, const auto& value, const std::string& what) {
  if (!holds)
    FailField(solver, field, " is ", value, ", but lr_policy \"", solver.param.lr_policy(), "\" needs ", what);
}

// Without these fields the learning rate would stay as it is, or fall to 0.
void NeedFields(const SolverDefinition& solver, std::initializer_list<const char*> fields) {
  for (const char* field : fields) {
    if (IsGiven(solver, field)) continue;
    FailField(solver, "lr_policy", " \"", solver.param.lr_policy(), "\" needs ", field,
              "; add it, or use lr_policy \"fixed\"");
  }
}

void CheckGamma(const SolverDefinition& solver) {
  NeedFields(solver, {"gamma"});
  Need(solver, solver.param.gamma() >= 0, "gamma", solver.param.gamma(), "0 or more");
}

double AfterDrops(const Fields& p, const ScheduleState& state) {
  return p.base_lr() * std::pow(double{p.gamma()}, state.current_step);
}

double Fixed(const Fields& p, std::int64_t /*iteration*/, ScheduleState& /*state*/) { return p.base_lr(); }

void CheckStep(const SolverDefinition& solver) {
  Need(solver, solver.param.stepsize() > 0, "stepsize", solver.param.stepsize(), "1 or more");
  if (solver.param.max_iter() == 0 || solver.param.stepsize() < solver.param.max_iter()) CheckGamma(solver);
}

double FixedSteps(const Fields& p, std::int64_t iteration, ScheduleState& state) {
  state.current_step = static_cast<int>(iteration / p.stepsize());
  return AfterDrops(p, state);
}

// Scripts that generate a solver may leave the list of steps empty on purpose, but they write no stepsize then.
void CheckMultistep(const SolverDefinition& solver) {
  if (solver.param.has_stepsize()) NeedFields(solver, {"stepvalue"});
  if (!solver.param.stepvalue().empty()) CheckGamma(solver);
}

// As in Caffe, it takes at most one step an iteration.
double Multistep(const Fields& p, std::int64_t iteration, ScheduleState& state) {
  if (state.current_step < p.stepvalue_size() && iteration >= p.stepvalue(state.current_step)) {
    ++state.current_step;
    LOG(INFO) << "MultiStep Status: Iteration " << iteration << ", step = " << state.current_step;
  }
  return AfterDrops(p, state);
}

void CheckPlateau(const SolverDefinition& solver) {
  NeedFields(solver, {"plateau_winsize"});
  for (const int size : solver.param.plateau_winsize()) Need(solver, size > 0, "plateau_winsize", size, "1 or more");
  CheckGamma(solver);
}

double Plateau(const Fields& p, std::int64_t iteration, ScheduleState& state) {
  if (state.current_step < p.plateau_winsize_size() &&
      iteration >= state.plateau.last_event + p.plateau_winsize(state.current_step)) {
    ++state.current_step;
    state.plateau.last_event = iteration;
    LOG(INFO) << "Plateau Status: Iteration " << iteration << ", step = " << state.current_step;
  }
  return AfterDrops(p, state);
}

double Exponential(const Fields& p, std::int64_t iteration, ScheduleState& /*state*/) {
  return p.base_lr() * std::pow(double{p.gamma()}, static_cast<double>(iteration));
}

void CheckInverse(const SolverDefinition& solver) {
  CheckGamma(solver);
  NeedFields(solver, {"power"});
}

double Inverse(const Fields& p, std::int64_t iteration, ScheduleState& /*state*/) {
  return p.base_lr() * std::pow(1 + p.gamma() * static_cast<double>(iteration), -p.power());
}

void CheckPolynomial(const SolverDefinition& solver) {
  Need(solver, solver.param.max_iter() > 0, "max_iter", solver.param.max_iter(), "1 or more");
  NeedFields(solver, {"power"});
}

double Polynomial(const Fields& p, std::int64_t iteration, ScheduleState& /*state*/) {
  const double left = 1 - static_cast<double>(iteration) / p.max_iter();
  return p.base_lr() * std::pow(std::max(left, 0.0), p.power());  // A script can step past max_iter.
}

void CheckSigmoid(const SolverDefinition& solver) { NeedFields(solver, {"gamma"}); }

double Sigmoid(const Fields& p, std::int64_t iteration, ScheduleState& /*state*/) {
  return p.base_lr() * (1 / (1 + std::exp(-p.gamma() * static_cast<double>(iteration - p.stepsize()))));
}

void CheckCosine(const SolverDefinition& solver) {
  const Fields& p = solver.param;
  Need(solver, p.max_iter() > p.warmup_iter(), "max_iter", p.max_iter(),
       Text("more than warmup_iter, which is ", p.warmup_iter()));
  Need(solver, p.min_lr() <= p.base_lr(), "min_lr", p.min_lr(), Text("no more than base_lr, which is ", p.base_lr()));
}

double Cosine(const Fields& p, std::int64_t iteration, ScheduleState& /*state*/) {
  const double progress = static_cast<double>(iteration - p.warmup_iter()) / (p.max_iter() - p.warmup_iter());
  const double height = (1 + std::cos(std::numbers::pi * std::clamp(progress, 0.0, 1.0))) / 2;
  return std::lerp(double{p.min_lr()}, double{p.base_lr()}, height);
}

}  // namespace

std::map<std::string, LearningRatePolicy> StandardPolicies() {
  return {{"fixed", {Fixed}},
          {"step", {FixedSteps, CheckStep}},
          {"multistep", {Multistep, CheckMultistep}},
          {"plateau", {Plateau, CheckPlateau, /*follows_loss=*/true}},
          {"exp", {Exponential, CheckGamma}},
          {"inv", {Inverse, CheckInverse}},
          {"poly", {Polynomial, CheckPolynomial}},
          {"sigmoid", {Sigmoid, CheckSigmoid}},
          {"cosine", {Cosine, CheckCosine}}};
}

}  // namespace framework
