// Matrix products through cuBLASLt.
#pragma once

#include "framework/format.hpp"
#include "framework/kit/gemm_problem.hpp"
#include "framework/kit/workspace.hpp"

namespace framework::gpu {

// a and b have `input_type`. c has the same, or fp32.
void Gemm(const GemmProblem& product, DataType input_type, const void* a, const void* b, DataType output_type, void* c,
          Workspace& workspace);

}  // namespace framework::gpu
