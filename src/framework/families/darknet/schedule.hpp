// The rate under lr_policy "darknet". The schema's DarknetSchedule has the formulas.
#pragma once

#include <cstdint>

#include "framework/definition.hpp"

namespace framework::darknet {

void CheckDarknetSchedule(const SolverDefinition& solver);
double DarknetRate(const caffe::SolverParameter& solver, std::int64_t iteration);  // Counted from 0.

}  // namespace framework::darknet
