// Matrix products through OpenBLAS.
#pragma once

#include "framework/core/matrix_product.hpp"

namespace framework::cpu {

void Multiply(const MatrixProduct& product, const float* a, const float* b, float* c);

}  // namespace framework::cpu
