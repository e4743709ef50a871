// Holds a planned net against the reference: the same net on the CPU, with the planner off.
#pragma once

#include <gtest/gtest.h>

#include <string_view>

#include "framework/net.hpp"

namespace framework::test {

struct Comparison {
  caffe::Phase phase = caffe::TRAIN;
  PlanOptions plan;
  double tolerance = 2e-4;  // As in Agree.
  // With a ReLU or a maximum, rounding now and then tips a value over the kink. A difference then counts only if it
  // shows on a second set of values too.
  bool has_kinks = false;
};

// Compares all that RunPass returns, over five passes on the current device and two more with a larger batch. Inputs
// and parameters are random; an input whose name starts with "label" gets 0 or 1.
testing::AssertionResult MatchesReference(std::string_view net, const Comparison& comparison);

}  // namespace framework::test
