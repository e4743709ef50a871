// Compares a planned net with the reference, which is the same net on the CPU with the planner off.
#pragma once

#include <gtest/gtest.h>

#include <string_view>

#include "framework/net.hpp"

namespace framework::test {

struct Comparison {
  caffe::Phase phase = caffe::TRAIN;
  PlanOptions plan;
  double tolerance = 2e-4;  // This has the same meaning as in Agree.
};

// Compares all that RunPass returns, over five passes on the current device and two more with a larger batch. Inputs
// and parameters are random; an input whose name starts with "label" gets 0 or 1.
//
// Rounding can tip a value over the kink of a ReLU or a maximum, and a sum that cancels magnifies rounding errors. So
// an array may be off by more than the tolerance, but only in a pass where the reference itself moves as far when each
// of its values changes by a rounding error.
testing::AssertionResult MatchesReference(std::string_view net, const Comparison& comparison);

}  // namespace framework::test
