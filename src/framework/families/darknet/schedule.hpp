// The learning rate under lr_policy "darknet". The schema's DarknetSchedule has the formulas.
#pragma once

#include <cstdint>

#include "framework/solvers/policies.hpp"

namespace framework::darknet {

LearningRatePolicy SchedulePolicy();

// Iterations are counted from 0.
double LearningRate(const caffe::SolverParameter& solver, std::int64_t iteration);

}  // namespace framework::darknet
