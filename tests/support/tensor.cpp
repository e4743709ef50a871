#include "tests/support/tensor.hpp"

#include <algorithm>
#include <cmath>
#include <string>

namespace framework::test {
namespace {

testing::AssertionResult HoldsWithout(const std::string& difference) {
  return difference.empty() ? testing::AssertionSuccess() : testing::AssertionFailure() << difference;
}

}  // namespace

testing::Matcher<const Tensor&> Near(const std::vector<float>& expected, float tolerance) {
  std::vector<testing::Matcher<float>> elements;
  elements.reserve(expected.size());
  for (const float value : expected) {
    elements.push_back(testing::FloatNear(value, tolerance * std::max(1.0F, std::abs(value))));
  }
  return testing::Field("values", &Tensor::values, testing::ElementsAreArray(elements));
}

testing::Matcher<const Tensor&> ShapedNear(const Shape& shape, const std::vector<float>& expected) {
  return testing::AllOf(testing::Field("shape", &Tensor::shape, shape), Near(expected));
}

testing::AssertionResult Agree(const Tensor& actual, const Tensor& expected, double tolerance, double floor) {
  return HoldsWithout(Difference(actual, expected, tolerance, floor));
}

testing::AssertionResult Agree(const Tensors& actual, const Tensors& expected, double tolerance, double floor_share) {
  return HoldsWithout(Difference(actual, expected, tolerance, floor_share));
}

}  // namespace framework::test
