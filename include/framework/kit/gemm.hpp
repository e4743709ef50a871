// Matrix products on either device.
#pragma once

#include "framework/device.hpp"
#include "framework/kit/element_types.hpp"
#include "framework/kit/gemm_problem.hpp"
#include "framework/kit/workspace.hpp"

namespace framework {

// a and b have `input_type`. c has the same, or fp32.
void Gemm(Device device, Workspace& workspace, const GemmProblem& problem, DataType input_type, const void* a,
          const void* b, DataType output_type, void* c);

template <class In, class Out>
void Gemm(Device device, Workspace& workspace, const GemmProblem& problem, const In* a, const In* b, Out* c) {
  Gemm(device, workspace, problem, kDataTypeOf<In>, a, b, kDataTypeOf<Out>, c);
}

}  // namespace framework
