// The description of one matrix product, shared by the CPU's and the GPU's routine.
#pragma once

#include <compare>
#include <cstdint>

namespace framework {

// c (m x n) = a (m x k) b (k x n), or c += that. Matrices are row-major. A transposed one is stored the other way
// round.
struct GemmProblem {
  std::int64_t m = 0;
  std::int64_t n = 0;
  std::int64_t k = 0;
  bool transpose_a = false;
  bool transpose_b = false;
  bool accumulate = false;
  bool tf32 = false;  // Lets the GPU round fp32 inputs to 10 bits.

  std::int64_t a_stride() const { return transpose_a ? m : k; }
  std::int64_t b_stride() const { return transpose_b ? k : n; }
  auto operator<=>(const GemmProblem&) const = default;
};

}  // namespace framework
