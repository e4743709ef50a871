// GoogleTest's matchers and assertions for tensors.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <vector>

#include "layer_test/tensor.hpp"

namespace framework::test {

// Matches if each value is within tolerance * max(1, |expected|) of the expected one. ShapedNear also checks the shape.
testing::Matcher<const Tensor&> Near(const std::vector<float>& expected, float tolerance = 1e-4F);
testing::Matcher<const Tensor&> ShapedNear(const Shape& shape, const std::vector<float>& expected);

// These succeed if Difference finds no difference.
testing::AssertionResult Agree(const Tensor& actual, const Tensor& expected, double tolerance, double floor = 1e-3);
testing::AssertionResult Agree(const Tensors& actual, const Tensors& expected, double tolerance,
                               double floor_share = 0);

}  // namespace framework::test
