// Arithmetic on plain arrays of the host. gpu_math_functions.hpp has the same for the GPU's.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

#include "caffe/common.hpp"
#include "caffe/detail/arithmetic.hpp"
#include "caffe/util/rng.hpp"

#if __has_include(<cblas.h>)
extern "C" {
#include <cblas.h>
}
#else
enum CBLAS_TRANSPOSE { CblasNoTrans = 111, CblasTrans = 112 };
#endif

namespace caffe {

template <typename Dtype>
void caffe_cpu_gemm(CBLAS_TRANSPOSE transpose_a, CBLAS_TRANSPOSE transpose_b, int m, int n, int k, Dtype alpha,
                    const Dtype* a, const Dtype* b, Dtype beta, Dtype* c) {
  detail::Multiply(detail::Place::kHost, transpose_a != CblasNoTrans, transpose_b != CblasNoTrans, m, n, k, alpha, a, b,
                   beta, c);
}
template <typename Dtype>
void caffe_cpu_gemv(CBLAS_TRANSPOSE transpose, int m, int n, Dtype alpha, const Dtype* a, const Dtype* x, Dtype beta,
                    Dtype* y) {
  const bool turns = transpose != CblasNoTrans;
  detail::Multiply(detail::Place::kHost, turns, false, turns ? n : m, 1, turns ? m : n, alpha, a, x, beta, y);
}
template <typename Dtype>
void caffe_axpy(int n, Dtype alpha, const Dtype* a, Dtype* y) {
  detail::Map(detail::Place::kHost, detail::Formula::kWeightedSum, n, a, nullptr, y, alpha, 1);
}
template <typename Dtype>
void caffe_cpu_axpby(int n, Dtype alpha, const Dtype* a, Dtype beta, Dtype* y) {
  detail::Map(detail::Place::kHost, detail::Formula::kWeightedSum, n, a, nullptr, y, alpha, beta);
}
template <typename Dtype>
void caffe_scal(int n, Dtype alpha, Dtype* y) {
  detail::Map(detail::Place::kHost, detail::Formula::kWeightedSum, n, y, nullptr, y, alpha, 0);
}
template <typename Dtype>
void caffe_cpu_scale(int n, Dtype alpha, const Dtype* a, Dtype* y) {
  detail::Map(detail::Place::kHost, detail::Formula::kWeightedSum, n, a, nullptr, y, alpha, 0);
}
template <typename Dtype>
void caffe_add_scalar(int n, Dtype alpha, Dtype* y) {
  detail::Map(detail::Place::kHost, detail::Formula::kShift, n, y, nullptr, y, alpha, 0);
}
template <typename Dtype>
void caffe_powx(int n, const Dtype* a, Dtype power, Dtype* y) {
  detail::Map(detail::Place::kHost, detail::Formula::kPower, n, a, nullptr, y, power, 0);
}
template <typename Dtype>
void caffe_sqr(int n, const Dtype* a, Dtype* y) {
  detail::Map(detail::Place::kHost, detail::Formula::kMultiply, n, a, a, y, 0, 0);
}
template <typename Dtype>
void caffe_add(int n, const Dtype* a, const Dtype* b, Dtype* y) {
  detail::Map(detail::Place::kHost, detail::Formula::kAdd, n, a, b, y, 0, 0);
}
template <typename Dtype>
void caffe_sub(int n, const Dtype* a, const Dtype* b, Dtype* y) {
  detail::Map(detail::Place::kHost, detail::Formula::kSubtract, n, a, b, y, 0, 0);
}
template <typename Dtype>
void caffe_mul(int n, const Dtype* a, const Dtype* b, Dtype* y) {
  detail::Map(detail::Place::kHost, detail::Formula::kMultiply, n, a, b, y, 0, 0);
}
template <typename Dtype>
void caffe_div(int n, const Dtype* a, const Dtype* b, Dtype* y) {
  detail::Map(detail::Place::kHost, detail::Formula::kDivide, n, a, b, y, 0, 0);
}
template <typename Dtype>
void caffe_abs(int n, const Dtype* a, Dtype* y) {
  detail::Map(detail::Place::kHost, detail::Formula::kAbs, n, a, nullptr, y, 0, 0);
}
template <typename Dtype>
void caffe_cpu_fabs(int n, const Dtype* a, Dtype* y) {
  detail::Map(detail::Place::kHost, detail::Formula::kAbs, n, a, nullptr, y, 0, 0);
}
template <typename Dtype>
void caffe_exp(int n, const Dtype* a, Dtype* y) {
  detail::Map(detail::Place::kHost, detail::Formula::kExp, n, a, nullptr, y, 0, 0);
}
template <typename Dtype>
void caffe_log(int n, const Dtype* a, Dtype* y) {
  detail::Map(detail::Place::kHost, detail::Formula::kLog, n, a, nullptr, y, 0, 0);
}
template <typename Dtype>
void caffe_sqrt(int n, const Dtype* a, Dtype* y) {
  detail::Map(detail::Place::kHost, detail::Formula::kSqrt, n, a, nullptr, y, 0, 0);
}
template <typename Dtype>
void caffe_cpu_sign(int n, const Dtype* a, Dtype* y) {
  detail::Map(detail::Place::kHost, detail::Formula::kSign, n, a, nullptr, y, 0, 0);
}
template <typename Dtype>
void caffe_cpu_sgnbit(int n, const Dtype* a, Dtype* y) {
  detail::Map(detail::Place::kHost, detail::Formula::kSignBit, n, a, nullptr, y, 0, 0);
}

template <typename Dtype>
void caffe_copy(int n, const Dtype* from, Dtype* to) {
  detail::CopyBytes(n * sizeof(Dtype), from, to);
}
template <typename Dtype>
void caffe_set(int n, Dtype value, Dtype* y) {
  std::fill_n(y, n, value);
}
inline void caffe_memset(size_t bytes, int value, void* to) { std::memset(to, value, bytes); }
template <typename Dtype>
int8_t caffe_sign(Dtype value) {
  return static_cast<int8_t>((value > 0) - (value < 0));
}
template <typename Dtype>
Dtype caffe_nextafter(Dtype value) {
  return std::nextafter(value, std::numeric_limits<Dtype>::max());
}

template <typename Dtype>
Dtype caffe_cpu_strided_dot(int n, const Dtype* a, int a_stride, const Dtype* b, int b_stride) {
  double sum = 0;
  for (int i = 0; i < n; ++i, a += a_stride, b += b_stride) sum += *a * *b;
  return static_cast<Dtype>(sum);
}
template <typename Dtype>
Dtype caffe_cpu_dot(int n, const Dtype* a, const Dtype* b) {
  return caffe_cpu_strided_dot(n, a, 1, b, 1);
}
template <typename Dtype>
Dtype caffe_cpu_asum(int n, const Dtype* a) {
  double sum = 0;
  for (int i = 0; i < n; ++i) sum += std::abs(a[i]);
  return static_cast<Dtype>(sum);
}

inline unsigned int caffe_rng_rand() { return static_cast<unsigned int>((*caffe_rng())()); }
template <typename Dtype>
void caffe_rng_uniform(int n, Dtype low, Dtype high, Dtype* y) {
  detail::Draw(n, std::uniform_real_distribution<Dtype>(low, high), y);
}
template <typename Dtype>
void caffe_rng_gaussian(int n, Dtype mean, Dtype deviation, Dtype* y) {
  detail::Draw(n, std::normal_distribution<Dtype>(mean, deviation), y);
}
template <typename Dtype, typename Integer>
void caffe_rng_bernoulli(int n, Dtype probability, Integer* y) {
  detail::Draw(n, std::bernoulli_distribution(probability), y);
}

}  // namespace caffe

#include "caffe/util/gpu_math_functions.hpp"
