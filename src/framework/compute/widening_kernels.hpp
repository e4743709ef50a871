// The kernels of compute/widening.hpp, which has the formulas. They work on the small matrices, a line of each at a
// time.
#pragma once

#include <cmath>
#include <cstdint>

#include "framework/compute/batch_norm_kernels.hpp"
#include "framework/kit/domains.hpp"
#include "framework/kit/lanes.hpp"

namespace framework {

// What all the kernels read. `gamma` may be null.
struct WideningInputs {
  const float* weights;  // W
  const float* x_mean;   // u
  const float* gamma;
  float share;  // 1 / M

  HOST_DEVICE float Gain(std::int64_t k, float inverse_deviation) const {
    return inverse_deviation * (gamma != nullptr ? gamma[k] : 1);
  }
};

// Folds the normalisation into the weights. It runs over the Lines of W. `bias` and `beta` may be null.
struct FoldBatchMoments : WideningInputs {
  const float* bias;
  const float* beta;
  float eps;
  RunningSums running;
  float* spread;  // It comes as W x'x, and leaves as W S.
  float* inverse_deviations;
  float* folded;  // a W, rounded as the convolution will see it.
  BFloat16* narrow_folded;
  float* shift;

  template <class Team>
  HOST_DEVICE void operator()(Team team, const Line& line) const {
    const std::int64_t k = line.index;
    float mean = 0;
    for (std::int64_t c = team.rank(); c < line.length; c += team.size()) mean += weights[line.At(c)] * x_mean[c];
    mean = team.Sum(mean);
    float variance = 0;
    for (std::int64_t c = team.rank(); c < line.length; c += team.size()) {
      const std::int64_t i = line.At(c);
      variance += weights[i] * (spread[i] = spread[i] * share - mean * x_mean[c]);
    }
    variance = Max(team.Sum(variance), 0.F);
    const float inverse_deviation = 1 / sqrtf(variance + eps);
    const float gain = Gain(k, inverse_deviation);
    float folded_mean = 0;
    for (std::int64_t c = team.rank(); c < line.length; c += team.size()) {
      const std::int64_t i = line.At(c);
      StoreOne(narrow_folded + i, gain * weights[i]);
      folded_mean += x_mean[c] * (folded[i] = LoadOne(narrow_folded + i));
    }
    folded_mean = team.Sum(folded_mean);
    if (team.rank() != 0) return;
    inverse_deviations[k] = inverse_deviation;
    shift[k] = (beta != nullptr ? beta[k] : 0) - folded_mean;
    running.Add(k, mean + (bias != nullptr ? bias[k] : 0), variance);
  }
};

// Adds to the gradients of the parameters, of which any may be null. It runs over the Lines of W.
struct WideningParameterGradients : WideningInputs {
  const float* spread;
  const float* inverse_deviations;
  const float* g_sums;
  float* products;  // It comes as g'x, and leaves as -diag(a r dgamma / M) W.
  float* weights_gradient;
  float* gamma_gradient;
  float* beta_gradient;

  template <class Team>
  HOST_DEVICE void operator()(Team team, const Line& line) const {
    const std::int64_t k = line.index;
    const float g_sum = g_sums[k];
    const float inverse_deviation = inverse_deviations[k];
    const float gain = Gain(k, inverse_deviation);
    const auto centred = [&](std::int64_t c) { return products[line.At(c)] - g_sum * x_mean[c]; };
    float along_weights = 0;
    for (std::int64_t c = team.rank(); c < line.length; c += team.size())
      along_weights += centred(c) * weights[line.At(c)];
    const float dgamma = inverse_deviation * team.Sum(along_weights);
    const float through_variance = inverse_deviation * dgamma;
    for (std::int64_t c = team.rank(); c < line.length; c += team.size()) {
      const std::int64_t i = line.At(c);
      if (weights_gradient != nullptr) weights_gradient[i] += gain * (centred(c) - through_variance * spread[i]);
      products[i] = -gain * through_variance * share * weights[i];
    }
    if (team.rank() != 0) return;
    if (gamma_gradient != nullptr) gamma_gradient[k] += dgamma;
    if (beta_gradient != nullptr) beta_gradient[k] += g_sum;
  }
};

// Rounds Q as the convolution will see it, and computes the constant in the gradient of x. It runs over the Lines of Q.
struct WideningInputOffset {
  const float* x_mean;
  const float* folded;
  const float* g_sums;
  std::int64_t outputs;
  float share;
  float* feedback;  // Q
  float* offset;

  template <class Team>
  HOST_DEVICE void operator()(Team team, const Line& line) const {
    float sum = 0;
    for (std::int64_t k = team.rank(); k < outputs; k += team.size())
      sum += g_sums[k] * folded[k * line.length + line.index];
    sum *= share;
    for (std::int64_t c = team.rank(); c < line.length; c += team.size()) {
      float& value = feedback[line.At(c)];
      value = Widen<BFloat16>(RoundOne<BFloat16>(value), /*upper=*/false);
      sum += value * x_mean[c];
    }
    sum = team.Sum(sum);
    if (team.rank() == 0) offset[line.index] = -sum;
  }
};

}  // namespace framework
