#include "framework/cpu/blas.hpp"

#include <cblas.h>

#include <algorithm>
#include <limits>

#include "framework/core/threads.hpp"
#include "framework/error.hpp"

namespace framework::cpu {

void Gemm(const GemmProblem& product, const float* a, const float* b, float* c) {
  const auto narrow = [&](std::int64_t size) {
    if (size > std::numeric_limits<int>::max()) {
      throw Error(Text("a matrix product of ", product.m, " x ", product.k, " by ", product.k, " x ", product.n,
                       " has a side too long for BLAS; use a smaller batch or input"));
    }
    return static_cast<int>(size);
  };
  const LibraryThreads threads(static_cast<double>(product.m * product.n) * static_cast<double>(product.k));
  if (product.m == 1 && product.k > 0 && product.n > 0) {   // sgemm would first copy the whole matrix.
    if (!product.accumulate) std::fill_n(c, product.n, 0);  // Some versions multiply what is there, NaN too, by 0.
    cblas_sgemv(CblasRowMajor, product.transpose_b ? CblasNoTrans : CblasTrans,
                narrow(product.transpose_b ? product.n : product.k), narrow(product.b_stride()), 1, b,
                narrow(product.b_stride()), a, 1, 1, c, 1);
    return;
  }
  cblas_sgemm(CblasRowMajor, product.transpose_a ? CblasTrans : CblasNoTrans,
              product.transpose_b ? CblasTrans : CblasNoTrans, narrow(product.m), narrow(product.n), narrow(product.k),
              1, a, narrow(product.a_stride()), b, narrow(product.b_stride()), product.accumulate ? 1 : 0, c,
              narrow(product.n));
}

}  // namespace framework::cpu
