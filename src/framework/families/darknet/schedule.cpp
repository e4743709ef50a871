#include "framework/families/darknet/schedule.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "framework/core/units.hpp"
#include "framework/families/darknet/data/clips.hpp"
#include "framework/solvers/fields.hpp"

namespace framework::darknet {
namespace {

using Fields = caffe::DarknetSchedule;

double LastIteration(const caffe::SolverParameter& solver) {
  return static_cast<double>(solver.max_iter()) * solver.darknet_schedule().stride();
}

// Returns how far iteration k has come in its cycle between two warm restarts, from 0 to 1.
double PhaseInCycle(const caffe::SolverParameter& solver, double k) {
  const Fields& fields = solver.darknet_schedule();
  double length = fields.has_sgdr_cycle() ? static_cast<double>(fields.sgdr_cycle()) : LastIteration(solver);
  if (fields.sgdr_mult() == 1) return (std::fmod(k - 1, length) + 1) / length;
  while (k > length) {
    k -= length;
    length *= static_cast<double>(fields.sgdr_mult());
  }
  return k / length;
}

void Check(const SolverDefinition& solver) {
  const Fields& fields = solver.param.darknet_schedule();
  if (fields.steps_size() != fields.scales_size()) {
    FailField(solver, "darknet_schedule.scales", " is given ", Plural(fields.scales_size(), "time"), " for ",
              Plural(fields.steps_size(), "step"), "; give one for each");
  }
  const auto need_positive = [&](const char* field, std::int64_t value) {
    if (value < 1) FailField(solver, field, " is ", value, "; use 1 or more");
  };
  need_positive("darknet_schedule.stride", fields.stride());
  need_positive("darknet_schedule.step", fields.step());
  need_positive("darknet_schedule.sgdr_mult", fields.sgdr_mult());
  if (fields.has_sgdr_cycle()) need_positive("darknet_schedule.sgdr_cycle", fields.sgdr_cycle());
  if (fields.policy() == Fields::POLY || (fields.policy() == Fields::SGDR && !fields.has_sgdr_cycle())) {
    need_positive("max_iter", solver.param.max_iter());
  }
}

}  // namespace

LearningRatePolicy SchedulePolicy() {
  return {
      .learning_rate = [](const caffe::SolverParameter& solver, std::int64_t iteration,
                          ScheduleState& /*state*/) { return LearningRate(solver, iteration); },
      .check = Check,
      .reads_min_lr = true,
      .gradient_divisor =
          [](const caffe::SolverParameter& solver, std::int64_t iteration) {
            return static_cast<float>(PassesPerClip(solver.darknet_schedule().clips(), solver.iter_size(), iteration));
          },
      .name_in_messages = "the learning rate"};
}

double LearningRate(const caffe::SolverParameter& solver, std::int64_t iteration) {
  const Fields& fields = solver.darknet_schedule();
  const std::int64_t counted = (iteration + 1) * fields.stride();
  const auto k = static_cast<double>(counted);
  const auto step = static_cast<double>(fields.step());
  double learning_rate = solver.base_lr();
  if (counted < fields.burn_in())
    return learning_rate * std::pow(k / static_cast<double>(fields.burn_in()), fields.power());
  switch (fields.policy()) {
    case Fields::CONSTANT:
      break;
    case Fields::POLY:
      return learning_rate * std::pow(std::max(1 - k / LastIteration(solver), 0.0), fields.power());
    case Fields::STEPS:
      for (int j = 0; j < fields.steps_size(); ++j) learning_rate *= fields.steps(j) <= counted ? fields.scales(j) : 1;
      break;
    case Fields::STEP:
      return learning_rate * std::pow(fields.scale(), std::floor(k / step));
    case Fields::EXP:
      return learning_rate * std::pow(fields.gamma(), k);
    case Fields::SIGMOID:
      return learning_rate / (1 + std::exp(fields.gamma() * (k - step)));
    case Fields::SGDR:
      return std::lerp(double{solver.min_lr()}, learning_rate,
                       (1 + std::cos(std::numbers::pi * PhaseInCycle(solver, k))) / 2);
  }
  return learning_rate;
}

}  // namespace framework::darknet
