// The arithmetic of the losses that LossSum runs. A formula has
//
//   Term At(int64_t term) const;         // Its share of the loss, and how many valid positions it stands for.
//   float Slope(int64_t element) const;  // The derivative of the terms' sum by one element of the first bottom.
#pragma once

#include <cmath>
#include <cstdint>

#include "framework/kit/arithmetic.hpp"
#include "framework/kit/math.hpp"
#include "framework/layers/loss/labels.hpp"

namespace framework {

// For Total.
template <class Formula>
struct FormulaTerms {
  Formula formula;
  LossDivisor divisor;
  float* loss;
  float* divided_by;

  HOST_DEVICE Term At(std::int64_t term) const { return formula.At(term); }
  HOST_DEVICE void Finish(std::int64_t /*channel*/, double sum, double valid) const {
    *divided_by = divisor.Given(valid);
    *loss = static_cast<float>(sum / *divided_by);
  }
};

// Over Indices.
template <class Formula>
struct FormulaGradient {
  Formula formula;
  const float* loss_weight;
  const float* divided_by;
  float* dx;

  HOST_DEVICE void operator()(std::int64_t i) const { dx[i] = *loss_weight / Max(*divided_by, 1.F) * formula.Slope(i); }
};

// (x - target)^2 / 2.
struct SquaredError {
  const float* x;
  const float* target;

  HOST_DEVICE Term At(std::int64_t i) const { return {Slope(i) * Slope(i) / 2}; }
  HOST_DEVICE float Slope(std::int64_t i) const { return x[i] - target[i]; }
};

// d^2 / 2 up to |d| = 1, and a straight line beyond. Girshick, 2015.
HOST_DEVICE float SmoothL1(float d) { return fabsf(d) < 1 ? d * d / 2 : fabsf(d) - 0.5F; }
HOST_DEVICE float SmoothL1Slope(float d) { return Min(Max(d, -1.F), 1.F); }

// outside SmoothL1(sigma^2 d) / sigma^2, with d = inside (x - target). Weights that are null are 1.
struct SmoothError {
  const float* x;
  const float* target;
  const float* inside;
  const float* outside;
  float sigma_squared;

  HOST_DEVICE static float Weight(const float* weights, std::int64_t i) { return weights != nullptr ? weights[i] : 1; }
  HOST_DEVICE float Stretched(std::int64_t i) const { return sigma_squared * Weight(inside, i) * (x[i] - target[i]); }
  HOST_DEVICE Term At(std::int64_t i) const { return {Weight(outside, i) * SmoothL1(Stretched(i)) / sigma_squared}; }
  HOST_DEVICE float Slope(std::int64_t i) const {
    return Weight(outside, i) * Weight(inside, i) * SmoothL1Slope(Stretched(i));
  }
};

// -t log p - (1 - t) log (1 - p) with p the logistic function of x, in a form that cannot overflow.
HOST_DEVICE float LogisticLoss(float x, float t) { return x * ((x > 0 ? 1.F : 0.F) - t) + log1pf(expf(-fabsf(x))); }

struct SigmoidCrossEntropy {
  const float* x;
  const float* target;
  IgnoredLabel ignored;

  HOST_DEVICE Term At(std::int64_t i) const {
    if (ignored.Matches(target[i])) return {};
    return {LogisticLoss(x[i], target[i]), 1};
  }
  HOST_DEVICE float Slope(std::int64_t i) const { return ignored.Matches(target[i]) ? 0 : Logistic(x[i]) - target[i]; }
};

// A row of values for each item, one of which belongs to the item's label.
struct LabelledRows {
  const float* x;
  ClassLabels labels;
  std::int64_t classes;

  HOST_DEVICE bool IsLabel(std::int64_t element) const {
    const std::int64_t column = TakeCoordinate(element, classes);
    return labels.At(element) == column;
  }
};

// How far the label's score is below 1, or another's above -1.
struct Hinge : LabelledRows {
  bool squared;

  HOST_DEVICE float Sign(std::int64_t i) const { return IsLabel(i) ? -1 : 1; }
  HOST_DEVICE Term At(std::int64_t i) const {
    const float miss = Max(1 + Sign(i) * x[i], 0.F);
    return {squared ? miss * miss : miss};
  }
  HOST_DEVICE float Slope(std::int64_t i) const {
    const float sign = Sign(i);
    const float miss = 1 + sign * x[i];
    return miss > 0 ? sign * (squared ? 2 * miss : 1) : 0;
  }
};

// Caffe's floor under a probability whose logarithm is taken. A NaN stays one.
HOST_DEVICE float Floored(float probability) { return Max(probability, 1e-20F); }

// -log x[label], for x that are probabilities already.
struct NegativeLog : LabelledRows {
  HOST_DEVICE Term At(std::int64_t i) const { return {IsLabel(i) ? -logf(Floored(x[i])) : 0}; }
  HOST_DEVICE float Slope(std::int64_t i) const { return IsLabel(i) ? -1 / Floored(x[i]) : 0; }
};

// -gain[label, k] log p[k], with p the softmax of the bottom.
struct Infogain {
  Extent extent;
  const float* probability;
  ClassLabels labels;
  const float* gain;
  const float* row_sums;  // Of `gain`. Only Slope needs them.

  struct Place {
    std::int64_t label;
    std::int64_t column;
  };

  HOST_DEVICE Place PlaceOf(std::int64_t element) const {
    const std::int64_t inner = TakeCoordinate(element, extent.inner);
    const std::int64_t column = TakeCoordinate(element, extent.channels);
    return {labels.At(element * extent.inner + inner), column};
  }
  HOST_DEVICE Term At(std::int64_t i) const {
    const auto [label, column] = PlaceOf(i);
    if (label < 0) return {};
    return {-gain[label * extent.channels + column] * logf(Floored(probability[i])), column == 0 ? 1.F : 0.F};
  }
  HOST_DEVICE float Slope(std::int64_t i) const {
    const auto [label, column] = PlaceOf(i);
    return label < 0 ? 0 : row_sums[label] * probability[i] - gain[label * extent.channels + column];
  }
};

// Over Lines.
struct LineSums {
  const float* x;
  float* sums;

  template <class Team>
  HOST_DEVICE void operator()(Team team, const Line& line) const {
    float sum = 0;
    for (std::int64_t k = team.rank(); k < line.length; k += team.size()) sum += x[line.At(k)];
    sum = team.Sum(sum);
    if (team.rank() == 0) sums[line.index] = sum;
  }
};

// Over Lines.
struct SquaredDistances {
  const float* a;
  const float* b;
  float* squares;

  template <class Team>
  HOST_DEVICE void operator()(Team team, const Line& line) const {
    float sum = 0;
    for (std::int64_t k = team.rank(); k < line.length; k += team.size()) {
      const float difference = a[line.At(k)] - b[line.At(k)];
      sum += difference * difference;
    }
    sum = team.Sum(sum);
    if (team.rank() == 0) squares[line.index] = sum;
  }
};

// A term for each pair, at distance d: d^2 / 2 if it is alike, else max(margin - d, 0)^2 / 2. Hadsell et al., 2006.
struct Contrastive {
  const float* a;
  const float* b;
  std::int64_t width;
  const float* squares;
  ClassLabels alike;
  float margin;
  bool legacy;  // An unlike pair costs max(margin - d^2, 0) / 2.

  HOST_DEVICE float Shortfall(std::int64_t pair) const {
    return Max(margin - (legacy ? squares[pair] : sqrtf(squares[pair])), 0.F);
  }
  HOST_DEVICE Term At(std::int64_t pair) const {
    if (alike.At(pair) != 0) return {squares[pair] / 2};
    const float shortfall = Shortfall(pair);
    return {(legacy ? shortfall : shortfall * shortfall) / 2};
  }
  HOST_DEVICE float Slope(std::int64_t i) const {
    const std::int64_t pair = i / width;
    const float difference = a[i] - b[i];
    if (alike.At(pair) != 0) return difference;
    const float shortfall = Shortfall(pair);
    if (shortfall == 0 || squares[pair] == 0) return 0;  // Two equal points have no direction to part in.
    return legacy ? -difference : -shortfall * difference / sqrtf(squares[pair]);
  }
};

}  // namespace framework
