// Arithmetic on plain arrays of the GPU. Programs get it through math_functions.hpp.
#pragma once

#include <cstring>
#include <vector>

#include "caffe/util/math_functions.hpp"

namespace caffe {

template <typename Dtype>
void caffe_gpu_gemm(CBLAS_TRANSPOSE transpose_a, CBLAS_TRANSPOSE transpose_b, int m, int n, int k, Dtype alpha,
                    const Dtype* a, const Dtype* b, Dtype beta, Dtype* c) {
  detail::Multiply(detail::Place::kGpu, transpose_a != CblasNoTrans, transpose_b != CblasNoTrans, m, n, k, alpha, a, b,
                   beta, c);
}
template <typename Dtype>
void caffe_gpu_gemv(CBLAS_TRANSPOSE transpose, int m, int n, Dtype alpha, const Dtype* a, const Dtype* x, Dtype beta,
                    Dtype* y) {
  const bool turns = transpose != CblasNoTrans;
  detail::Multiply(detail::Place::kGpu, turns, false, turns ? n : m, 1, turns ? m : n, alpha, a, x, beta, y);
}
template <typename Dtype>
void caffe_gpu_axpy(int n, Dtype alpha, const Dtype* a, Dtype* y) {
  detail::Map(detail::Place::kGpu, detail::Formula::kWeightedSum, n, a, nullptr, y, alpha, 1);
}
template <typename Dtype>
void caffe_gpu_axpby(int n, Dtype alpha, const Dtype* a, Dtype beta, Dtype* y) {
  detail::Map(detail::Place::kGpu, detail::Formula::kWeightedSum, n, a, nullptr, y, alpha, beta);
}
template <typename Dtype>
void caffe_gpu_scal(int n, Dtype alpha, Dtype* y) {
  detail::Map(detail::Place::kGpu, detail::Formula::kWeightedSum, n, y, nullptr, y, alpha, 0);
}
template <typename Dtype>
void caffe_gpu_scale(int n, Dtype alpha, const Dtype* a, Dtype* y) {
  detail::Map(detail::Place::kGpu, detail::Formula::kWeightedSum, n, a, nullptr, y, alpha, 0);
}
template <typename Dtype>
void caffe_gpu_add_scalar(int n, Dtype alpha, Dtype* y) {
  detail::Map(detail::Place::kGpu, detail::Formula::kShift, n, y, nullptr, y, alpha, 0);
}
template <typename Dtype>
void caffe_gpu_powx(int n, const Dtype* a, Dtype power, Dtype* y) {
  detail::Map(detail::Place::kGpu, detail::Formula::kPower, n, a, nullptr, y, power, 0);
}
template <typename Dtype>
void caffe_gpu_add(int n, const Dtype* a, const Dtype* b, Dtype* y) {
  detail::Map(detail::Place::kGpu, detail::Formula::kAdd, n, a, b, y, 0, 0);
}
template <typename Dtype>
void caffe_gpu_sub(int n, const Dtype* a, const Dtype* b, Dtype* y) {
  detail::Map(detail::Place::kGpu, detail::Formula::kSubtract, n, a, b, y, 0, 0);
}
template <typename Dtype>
void caffe_gpu_mul(int n, const Dtype* a, const Dtype* b, Dtype* y) {
  detail::Map(detail::Place::kGpu, detail::Formula::kMultiply, n, a, b, y, 0, 0);
}
template <typename Dtype>
void caffe_gpu_div(int n, const Dtype* a, const Dtype* b, Dtype* y) {
  detail::Map(detail::Place::kGpu, detail::Formula::kDivide, n, a, b, y, 0, 0);
}
template <typename Dtype>
void caffe_gpu_abs(int n, const Dtype* a, Dtype* y) {
  detail::Map(detail::Place::kGpu, detail::Formula::kAbs, n, a, nullptr, y, 0, 0);
}
template <typename Dtype>
void caffe_gpu_fabs(int n, const Dtype* a, Dtype* y) {
  detail::Map(detail::Place::kGpu, detail::Formula::kAbs, n, a, nullptr, y, 0, 0);
}
template <typename Dtype>
void caffe_gpu_exp(int n, const Dtype* a, Dtype* y) {
  detail::Map(detail::Place::kGpu, detail::Formula::kExp, n, a, nullptr, y, 0, 0);
}
template <typename Dtype>
void caffe_gpu_log(int n, const Dtype* a, Dtype* y) {
  detail::Map(detail::Place::kGpu, detail::Formula::kLog, n, a, nullptr, y, 0, 0);
}
template <typename Dtype>
void caffe_gpu_sqrt(int n, const Dtype* a, Dtype* y) {
  detail::Map(detail::Place::kGpu, detail::Formula::kSqrt, n, a, nullptr, y, 0, 0);
}
template <typename Dtype>
void caffe_gpu_sign(int n, const Dtype* a, Dtype* y) {
  detail::Map(detail::Place::kGpu, detail::Formula::kSign, n, a, nullptr, y, 0, 0);
}
template <typename Dtype>
void caffe_gpu_sgnbit(int n, const Dtype* a, Dtype* y) {
  detail::Map(detail::Place::kGpu, detail::Formula::kSignBit, n, a, nullptr, y, 0, 0);
}

inline void caffe_gpu_memcpy(size_t bytes, const void* from, void* to) { detail::CopyBytes(bytes, from, to); }
inline void caffe_gpu_memset(size_t bytes, int value, void* to) { detail::SetBytesOnGpu(bytes, value, to); }
template <typename Dtype>
void caffe_gpu_set(int n, Dtype value, Dtype* y) {
  static_assert(sizeof(Dtype) == sizeof(float), "an element has to have four bytes");
  float bits = 0;
  std::memcpy(&bits, &value, sizeof(bits));
  detail::Map(detail::Place::kGpu, detail::Formula::kConstant, n, nullptr, nullptr, reinterpret_cast<float*>(y), bits,
              0);
}
template <typename Dtype>
void caffe_gpu_dot(int n, const Dtype* a, const Dtype* b, Dtype* result) {
  *result = detail::SumOnGpu(n, a, b);
}
template <typename Dtype>
void caffe_gpu_asum(int n, const Dtype* a, Dtype* result) {
  *result = detail::SumOnGpu(n, a, nullptr);
}

// These draw on the host, so that both devices get the same numbers.
inline void caffe_gpu_rng_uniform(int n, unsigned int* y) {
  std::vector<unsigned int> drawn(n);
  std::generate(drawn.begin(), drawn.end(), caffe_rng_rand);
  caffe_copy(n, drawn.data(), y);
}
template <typename Dtype>
void caffe_gpu_rng_uniform(int n, Dtype low, Dtype high, Dtype* y) {
  std::vector<Dtype> drawn(n);
  caffe_rng_uniform(n, low, high, drawn.data());
  caffe_copy(n, drawn.data(), y);
}
template <typename Dtype>
void caffe_gpu_rng_gaussian(int n, Dtype mean, Dtype deviation, Dtype* y) {
  std::vector<Dtype> drawn(n);
  caffe_rng_gaussian(n, mean, deviation, drawn.data());
  caffe_copy(n, drawn.data(), y);
}

}  // namespace caffe
