// The few routines behind util/math_functions.hpp.
#pragma once

#include <cstddef>

#include "caffe/detail/any_blob.hpp"

namespace caffe {
namespace detail {

enum class Formula {
  kWeightedSum,  // alpha a + beta y, in which y is not read if beta is 0.
  kConstant,     // alpha
  kShift,        // a + alpha
  kPower,        // a ^ alpha
  kAdd,
  kSubtract,
  kMultiply,
  kDivide,
  kAbs,
  kExp,
  kLog,
  kSqrt,
  kSign,
  kSignBit,
};

void Map(Place place, Formula formula, int count, const float* a, const float* b, float* y, float alpha, float beta);
// Computes c = alpha a b + beta c, of row-major matrices.
void Multiply(Place place, bool transpose_a, bool transpose_b, int m, int n, int k, float alpha, const float* a,
              const float* b, float beta, float* c);
// Returns the dot product of two arrays on the GPU, or the sum of a's magnitudes if b is null.
float SumOnGpu(int count, const float* a, const float* b);
// In GPU mode, either array may be on either device.
void CopyBytes(std::size_t bytes, const void* from, void* to);
void SetBytesOnGpu(std::size_t bytes, int value, void* to);

}  // namespace detail
}  // namespace caffe
