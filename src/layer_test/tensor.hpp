// Arrays as plain values, and ways to compare them.
#pragma once

#include <cstdint>
#include <map>
#include <ostream>
#include <string>
#include <vector>

#include "framework/blob.hpp"
#include "framework/device.hpp"

namespace framework::test {

struct Tensor {
  Shape shape;
  std::vector<float> values;

  bool operator==(const Tensor&) const = default;
};

using Tensors = std::map<std::string, Tensor>;

std::ostream& operator<<(std::ostream& out, const Tensor& tensor);

Tensor Values(const Blob& blob);
Tensor Gradients(const Blob& blob);
void SetValues(Blob& blob, const Tensor& tensor);     // Reshapes the blob if need be.
void SetGradients(Blob& blob, const Tensor& tensor);  // The counts must agree.

Tensor Filled(const Shape& shape, float value);
Tensor Counting(const Shape& shape, float first = 1);  // first, first + 1, ...
Tensor Uniform(const Shape& shape, std::uint64_t seed, float low = -1, float high = 1);
// Drops the bits that `precision` may drop, so that storing the values narrowly changes none of them.
Tensor ExactIn(Precision precision, Tensor tensor);

double LargestMagnitude(const Tensor& tensor);

// These say how the two differ, and return nothing if they agree. They do if the shapes are equal, and no error exceeds
// `tolerance` times the largest expected magnitude, or times `floor` if that is more. A NaN never agrees.
std::string Difference(const Tensor& actual, const Tensor& expected, double tolerance, double floor = 1e-3);
// This compares the arrays of every name. Within a kind, which is a name's first word, the floor is `floor_share` of
// the largest magnitude: a gradient that is zero in theory, such as a bias's before BatchNorm, is all rounding error.
// `slack` may allow a name a further error.
std::string Difference(const Tensors& actual, const Tensors& expected, double tolerance, double floor_share = 0,
                       const std::map<std::string, double>& slack = {});

}  // namespace framework::test
