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
  MatrixProduct product;
  DataType input_type;
  DataType output_type;
  std::uint32_t alignment;  // Of the least aligned matrix.
  std::uint64_t workspace_limit;

  auto operator<=>(const Problem&) const = default;
};

// cuBLAS is column-major, and sees each of our matrices as its transpose. So it is asked for c' = b' a'.
struct Recipe {
  cublasLtHandle_t handle;
  cublasLtMatmulDescOpaque_t operation;
  cublasLtMatrixLayoutOpaque_t a;
  cublasLtMatrixLayoutOpaque_t b;
  cublasLtMatrixLayoutOpaque_t c;
  cublasLtMatmulHeuristicResult_t choice;
};

void Describe(cublasLtMatrixLayoutOpaque_t& layout, DataType type, std::int64_t rows, std::int64_t columns) {
  CheckBlas(Api().cublasLtMatrixLayoutInit_internal(
                &layout, sizeof(layout), type == DataType::kFloat ? CUDA_R_32F : CUDA_R_16BF, columns, rows, columns),
            "describing a matrix");
}

Recipe MakeRecipe(const Problem& problem, cublasLtHandle_t handle) {
  const MatrixProduct& product = problem.product;
  Recipe recipe{};
  recipe.handle = handle;
  const bool tf32 = product.tf32 && problem.input_type == DataType::kFloat;
  CheckBlas(Api().cublasLtMatmulDescInit_internal(&recipe.operation, sizeof(recipe.operation),
                                                  tf32 ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F, CUDA_R_32F),
            "describing a product");
  const auto transpose = [&](cublasLtMatmulDescAttributes_t operand, bool transposed) {
    const cublasOperation_t value = transposed ? CUBLAS_OP_T : CUBLAS_OP_N;
    CheckBlas(Api().cublasLtMatmulDescSetAttribute(&recipe.operation, operand, &value, sizeof(value)),
              "describing a product");
  };
  transpose(CUBLASLT_MATMUL_DESC_TRANSA, product.transpose_b);
  transpose(CUBLASLT_MATMUL_DESC_TRANSB, product.transpose_a);
  Describe(recipe.a, problem.input_type, product.transpose_a ? product.k : product.m, product.a_stride());
  Describe(recipe.b, problem.input_type, product.transpose_b ? product.n : product.k, product.b_stride());
  Describe(recipe.c, problem.output_type, product.m, product.n);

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
  CheckBlas(Api().cublasLtMatmulAlgoGetHeuristic(handle, &recipe.operation, &recipe.b, &recipe.a, &recipe.c, &recipe.c,
                                                 &preference, 1, &recipe.choice, &found),
            "choosing an algorithm");
  if (found == 0) {
    throw Error(Text("cuBLAS cannot multiply ", product.m, " x ", product.k, " by ", product.k, " x ", product.n,
                     " in this precision on this GPU; use fp32"));
  }
  return recipe;
}

Recipe FindRecipe(const Problem& problem) {
  constexpr std::size_t kMostRecipes = 4096;
  static std::mutex mutex;
  static std::map<int, cublasLtHandle_t> handles;
  static std::map<Problem, Recipe> recipes;

  const std::scoped_lock lock(mutex);
  if (const auto found = recipes.find(problem); found != recipes.end()) return found->second;
  cublasLtHandle_t& handle = handles[problem.gpu];
  if (handle == nullptr) CheckBlas(Api().cublasLtCreate(&handle), "starting");
  if (recipes.size() == kMostRecipes) recipes.clear();
  return recipes.emplace(problem, MakeRecipe(problem, handle)).first->second;
}

}  // namespace

void Multiply(const MatrixProduct& product, DataType input_type, const void* a, const void* b, DataType output_type,
              void* c, Workspace& workspace) {
  cudaStream_t stream = Stream();
  const auto bits = [](const void* address) { return reinterpret_cast<std::uintptr_t>(address); };
  const std::uint32_t alignment = 1U << std::countr_zero(bits(a) | bits(b) | bits(c) | 256);
  Recipe recipe = FindRecipe(
      {CurrentGpu(), product, input_type, output_type, alignment, std::min(workspace.limit(), kMostUsefulWorkspace)});
  const float alpha = 1;
  const float beta = product.accumulate ? 1 : 0;
  const std::size_t bytes = recipe.choice.workspaceSize;
  CheckBlas(
      Api().cublasLtMatmul(recipe.handle, &recipe.operation, &alpha, b, &recipe.b, a, &recipe.a, &beta, c, &recipe.c, c,
                           &recipe.c, &recipe.choice.algo, workspace.ForRoutine(Device::kGpu, bytes), bytes, stream),
      "multiplying matrices");
}

}  // namespace framework::gpu
