// The kernels of SoftmaxWithLoss, which run after the softmax itself.
#pragma once

#include <cfloat>
#include <cmath>
#include <cstdint>

#include "framework/kit/arithmetic.hpp"
#include "framework/layers/loss/labels.hpp"

namespace framework {

// Supplies a term for each position to Total.
struct SoftmaxLossTerms {
  Lines lines;
  const float* probability;
  ClassLabels labels;
  const float* class_weights;  // Null stands for ones.
  LossDivisor divisor;
  float* loss;
  float* divided_by;

  HOST_DEVICE Term At(std::int64_t position) const {
    const std::int64_t label = labels.At(position);
    if (label < 0) return {};
    const float weight = class_weights != nullptr ? class_weights[label] : 1;
    // FLT_MIN is Caffe's lower bound. Max keeps a NaN, so a net that has diverged does not report a finite loss.
    return {-weight * logf(Max(probability[lines.LineAt(position).At(label)], FLT_MIN)), 1};
  }
  HOST_DEVICE void Finish(std::int64_t /*channel*/, double sum, double valid) const {
    *divided_by = divisor.Given(valid);
    *loss = static_cast<float>(sum / AtLeastOne(*divided_by));
  }
};

// Runs over Indices, one for each position.
struct SoftmaxLossByPosition {
  SoftmaxLossTerms terms;
  float* losses;

  HOST_DEVICE void operator()(std::int64_t position) const { losses[position] = terms.At(position).first; }
};

// Runs over Lines, and computes dx = (p - onehot(label)) loss_weight / divisor.
struct SoftmaxLossGradient {
  const float* probability;
  ClassLabels labels;
  const float* class_weights;
  const float* loss_weight;
  const float* divided_by;
  float* dx;

  template <class Team>
  HOST_DEVICE void operator()(Team team, const Line& line) const {
    const std::int64_t label = labels.At(line.index);
    const float weight = class_weights != nullptr && label >= 0 ? class_weights[label] : 1;
    const float scale = weight * *loss_weight / AtLeastOne(*divided_by);
    for (std::int64_t k = team.rank(); k < line.length; k += team.size()) {
      dx[line.At(k)] = label < 0 ? 0 : scale * (probability[line.At(k)] - (k == label ? 1.F : 0.F));
    }
  }
};

}  // namespace framework
