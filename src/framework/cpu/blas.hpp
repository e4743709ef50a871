// Matrix products through OpenBLAS.
#pragma once

#include "framework/kit/gemm_problem.hpp"

namespace framework::cpu {

void Gemm(const GemmProblem& product, const float* a, const float* b, float* c);

}  // namespace framework::cpu
