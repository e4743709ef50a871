#include "framework/gpu/blas.hpp"

#include <cublasLt.h>

#include <algorithm>
#include <bit>
#include <map>
#include <mutex>

#include "framework/error.hpp"
#include "framework/gpu/cuda.hpp"
#include "framework/gpu/shared_library.hpp"

namespace framework::gpu {
namespace {

constexpr std::size_t kMostUsefulWorkspace = std::size_t{32} << 20;

struct Cublas {
  SharedLibrary library{Text("libcublasLt.so.", CUBLAS_VER_MAJOR), FRAMEWORK_CUBLAS_DIR};
  LIBRARY_FUNCTION(cublasLtCreate);
  LIBRARY_FUNCTION(cublasLtGetStatusString);
  LIBRARY_FUNCTION(cublasLtMatmul);
  LIBRARY_FUNCTION(cublasLtMatmulAlgoGetHeuristic);
  // These fill structures that the caller owns, so there is nothing to destroy.
  LIBRARY_FUNCTION(cublasLtMatmulDescInit_internal);
  LIBRARY_FUNCTION(cublasLtMatmulDescSetAttribute);
  LIBRARY_FUNCTION(cublasLtMatmulPreferenceInit_internal);
  LIBRARY_FUNCTION(cublasLtMatmulPreferenceSetAttribute);
  LIBRARY_FUNCTION(cublasLtMatrixLayoutInit_internal);
};

const Cublas& Api() {
  static const Cublas kApi;
  return kApi;
}

void CheckBlas(cublasStatus_t status, const char* doing) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  throw Error(Text("cuBLAS failed while ", doing, ": ", Api().cublasLtGetStatusString(status)));
}

struct Problem {
  int gpu;
  GemmProblem product;
  DataType input_type;
  DataType output_type;
  std::uint32_t alignment;  // The alignment of the least aligned matrix.
  std::uint64_t workspace_limit;

  auto operator<=>(const Problem&) const = default;
};

// cuBLAS is column-major, and sees each of our matrices as its transpose. So it is asked for c' = b' a'.
struct MatmulPlan {
  cublasLtHandle_t handle;
  cublasLtMatmulDescOpaque_t operation;
  cublasLtMatrixLayoutOpaque_t a;
  cublasLtMatrixLayoutOpaque_t b;
  cublasLtMatrixLayoutOpaque_t c;
  cublasLtMatmulHeuristicResult_t choice;
};

cudaDataType_t CudaTypeOf(DataType type) {
  switch (type) {
    case DataType::kFloat:
      return CUDA_R_32F;
    case DataType::kBFloat16:
      return CUDA_R_16BF;
    case DataType::kFloat16:
      return CUDA_R_16F;
  }
  __builtin_unreachable();
}

void Describe(cublasLtMatrixLayoutOpaque_t& layout, DataType type, std::int64_t rows, std::int64_t columns) {
  CheckBlas(Api().cublasLtMatrixLayoutInit_internal(&layout, sizeof(layout), CudaTypeOf(type), columns, rows, columns),
            "describing a matrix");
}

MatmulPlan MakeMatmulPlan(const Problem& problem, cublasLtHandle_t handle) {
  const GemmProblem& product = problem.product;
  MatmulPlan plan{};
  plan.handle = handle;
  const bool tf32 = product.tf32 && problem.input_type == DataType::kFloat;
  CheckBlas(Api().cublasLtMatmulDescInit_internal(&plan.operation, sizeof(plan.operation),
                                                  tf32 ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F, CUDA_R_32F),
            "describing a product");
  const auto transpose = [&](cublasLtMatmulDescAttributes_t operand, bool transposed) {
    const cublasOperation_t value = transposed ? CUBLAS_OP_T : CUBLAS_OP_N;
    CheckBlas(Api().cublasLtMatmulDescSetAttribute(&plan.operation, operand, &value, sizeof(value)),
              "describing a product");
  };
  transpose(CUBLASLT_MATMUL_DESC_TRANSA, product.transpose_b);
  transpose(CUBLASLT_MATMUL_DESC_TRANSB, product.transpose_a);
  Describe(plan.a, problem.input_type, product.transpose_a ? product.k : product.m, product.a_stride());
  Describe(plan.b, problem.input_type, product.transpose_b ? product.n : product.k, product.b_stride());
  Describe(plan.c, problem.output_type, product.m, product.n);

  cublasLtMatmulPreferenceOpaque_t preference{};
  CheckBlas(Api().cublasLtMatmulPreferenceInit_internal(&preference, sizeof(preference)), "choosing an algorithm");
  const auto prefer = [&](cublasLtMatmulPreferenceAttributes_t attribute, auto value) {
    CheckBlas(Api().cublasLtMatmulPreferenceSetAttribute(&preference, attribute, &value, sizeof(value)),
              "choosing an algorithm");
  };
  prefer(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, problem.workspace_limit);
  prefer(CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK, std::uint32_t{CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE});
  for (const auto attribute :
       {CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES,
        CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES}) {
    prefer(attribute, problem.alignment);
  }
  int found = 0;
  CheckBlas(Api().cublasLtMatmulAlgoGetHeuristic(handle, &plan.operation, &plan.b, &plan.a, &plan.c, &plan.c,
                                                 &preference, 1, &plan.choice, &found),
            "choosing an algorithm");
  if (found == 0) {
    throw Error(Text("cuBLAS cannot multiply ", product.m, " x ", product.k, " by ", product.k, " x ", product.n,
                     " in this precision on this GPU; use fp32"));
  }
  return plan;
}

MatmulPlan FindMatmulPlan(const Problem& problem) {
  constexpr std::size_t kMostMatmulPlans = 4096;
  static std::mutex mutex;
  static std::map<int, cublasLtHandle_t> handles;
  static std::map<Problem, MatmulPlan> plans;

  const std::scoped_lock lock(mutex);
  if (const auto found = plans.find(problem); found != plans.end()) return found->second;
  cublasLtHandle_t& handle = handles[problem.gpu];
  if (handle == nullptr) CheckBlas(Api().cublasLtCreate(&handle), "starting");
  if (plans.size() == kMostMatmulPlans) plans.clear();
  return plans.emplace(problem, MakeMatmulPlan(problem, handle)).first->second;
}

}  // namespace

void Gemm(const GemmProblem& product, DataType input_type, const void* a, const void* b, DataType output_type, void* c,
          Workspace& workspace) {
  cudaStream_t stream = Stream();
  const auto bits = [](const void* address) { return reinterpret_cast<std::uintptr_t>(address); };
  const std::uint32_t alignment = 1U << std::countr_zero(bits(a) | bits(b) | bits(c) | 256);
  MatmulPlan plan = FindMatmulPlan(
      {CurrentGpu(), product, input_type, output_type, alignment, std::min(workspace.limit(), kMostUsefulWorkspace)});
  const float alpha = 1;
  const float beta = product.accumulate ? 1 : 0;
  const std::size_t bytes = plan.choice.workspaceSize;
  CheckBlas(Api().cublasLtMatmul(plan.handle, &plan.operation, &alpha, b, &plan.b, a, &plan.a, &beta, c, &plan.c, c,
                                 &plan.c, &plan.choice.algo, workspace.ForRoutine(Device::kGpu, bytes), bytes, stream),
            "multiplying matrices");
}

}  // namespace framework::gpu
