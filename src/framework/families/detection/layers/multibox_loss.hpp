// The steps of MultiBoxLoss after matching: the loss of each prior, the mining that selects the priors that count, and
// the formulas for LossSum.
#pragma once

#include <cfloat>
#include <cmath>
#include <cstdint>

#include "framework/families/detection/layers/matching.hpp"
#include "framework/kit/arithmetic.hpp"
#include "framework/kit/math.hpp"
#include "framework/layers/loss/loss_functions.hpp"
#include "framework/layers/loss/loss_sum_kernels.hpp"

namespace framework::detection {

// The loss of one prior of one image.
struct PriorLoss {
  float confidence;
  float location;
  float log_sum;  // For a softmax, the log of the sum of the exponentials of its confidences.
  int label;
  int matches;
  bool ignored;
  bool selected;  // Whether it counts in the loss.
};

// The differences between a matched prior's predicted offsets and the offsets that would give its ground truth box.
struct LocationErrors {
  MatchingProblem matching;
  bool smooth;       // Whether the loss is smooth L1, rather than L2.
  bool inside_only;  // Whether a candidate's coordinates outside the image count as having no error.

  HOST_DEVICE std::int64_t SetOf(const Target& target) const {
    return matching.predictions.sets > 1 ? target.label : 0;
  }

  HOST_DEVICE Lanes<4> Residuals(std::int64_t prior, const Target& target) const {
    const Predictions& p = matching.predictions;
    const float* offsets = p.offsets + 4 * ((target.image * p.num_priors + prior) * p.sets + SetOf(target));
    const Lanes<4> wanted = Encode(p.code, p.Prior(prior), target.box);
    float corners[4] = {};
    if (inside_only) matching.Candidate(target.image, prior, matching.GroupOf(target)).CopyTo(corners);
    return MakeLanes<4>([&](int k) {
      if (IsOutside(corners[k])) return 0.F;
      const float variance = p.Variance(prior, k);
      return p.variance_in_target ? (offsets[k] - wanted[k]) / variance : offsets[k] - wanted[k] / variance;
    });
  }
  HOST_DEVICE float Loss(float residual) const { return smooth ? SmoothL1(residual) : residual * residual / 2; }
  HOST_DEVICE float Derivative(float residual) const { return smooth ? SmoothL1Derivative(residual) : residual; }
};

struct Confidences {
  const float* scores;
  std::int64_t classes;
  int background;
  bool softmax;  // Whether the classes share a softmax, rather than having a sigmoid each.

  // Sets the loss's `confidence` and `log_sum`, given its `label`.
  HOST_DEVICE void ComputeLoss(std::int64_t row, PriorLoss& loss) const {
    const float* x = scores + row * classes;
    float sum = 0;
    if (!softmax) {
      for (std::int64_t c = 0; c < classes; ++c) sum += LogisticLoss(x[c], c == loss.label ? 1 : 0);
      loss.confidence = sum;
      return;
    }
    float largest = x[0];
    for (std::int64_t c = 1; c < classes; ++c) largest = Max(largest, x[c]);
    for (std::int64_t c = 0; c < classes; ++c) sum += expf(x[c] - largest);
    loss.log_sum = largest + logf(sum);
    loss.confidence = -logf(Max(expf(x[loss.label] - largest) / sum, FLT_MIN));
  }
};

struct Mining {
  enum class Kind : std::uint8_t { kNone, kHardNegatives, kHardExamples };

  Kind kind;
  float negative_overlap;
  float negatives_per_match;
  int sample_size;
};

// Runs over Indices, one for each prior of each image. A prior's mining score is its loss if mining may select it, and
// otherwise kNoScore.
struct ComputePriorLosses {
  LocationErrors errors;
  Confidences confidences;
  Mining mining;
  PriorLoss* losses;
  float* mining_scores;

  HOST_DEVICE void operator()(std::int64_t i) const {
    const MatchingProblem& matching = errors.matching;
    std::int64_t image = i;
    const std::int64_t prior = TakeCoordinate(image, matching.predictions.num_priors);
    const PriorMatch* matches = matching.matches + i * matching.groups;
    PriorLoss loss{.label = confidences.background, .ignored = matches[0].target == PriorMatch::kIgnored};
    for (std::int64_t group = 0; group < matching.groups; ++group) {
      if (matches[group].target < 0) continue;
      const Target target = matching.targets[matches[group].target];
      const Lanes<4> residuals = errors.Residuals(prior, target);
      for (int k = 0; k < 4; ++k) loss.location += errors.Loss(residuals[k]);
      loss.label = target.label;  // If the prior has matches in several classes, the highest class wins.
      ++loss.matches;
    }
    confidences.ComputeLoss(i, loss);

    const bool has_boxes = matching.first_targets[image] < matching.first_targets[image + 1];
    const bool is_negative = loss.matches == 0 && !loss.ignored && matches[0].overlap < mining.negative_overlap;
    const bool is_candidate = mining.kind == Mining::Kind::kHardExamples || is_negative;
    mining_scores[i] = has_boxes && is_candidate ? loss.confidence + loss.location : float{kNoScore};
    // A NaN cannot be ranked, so it is always selected, and then shows in the loss.
    loss.selected = mining.kind == Mining::Kind::kNone || std::isnan(mining_scores[i]) ||
                    (mining.kind == Mining::Kind::kHardNegatives && loss.matches > 0);
    losses[i] = loss;
  }
};

// Runs over Jobs, one for each image, and selects the image's priors with the highest mining scores.
struct SelectHardest {
  Mining mining;
  RankedLists hardest;
  PriorLoss* losses;

  template <class Team>
  HOST_DEVICE void operator()(Team team, std::int64_t image) const {
    PriorLoss* of_image = losses + image * hardest.length;
    int matches = 0;
    for (std::int64_t i = team.rank(); i < hardest.length; i += team.size()) matches += of_image[i].matches;
    const float negatives = static_cast<float>(team.Count(matches)) * mining.negatives_per_match;
    const int ranked = hardest.counts[image];
    const int wanted = mining.kind == Mining::Kind::kHardExamples ? mining.sample_size
                       : negatives < static_cast<float>(ranked)   ? static_cast<int>(negatives)
                                                                  : ranked;
    for (std::int64_t k = team.rank(); k < Min(wanted, ranked); k += team.size()) {
      PriorLoss& loss = of_image[hardest.Of(image)[k]];
      loss.selected = !loss.ignored;
    }
  }
};

// The loss has a term for each prior of each image.
struct MultiBoxTerms {
  const PriorLoss* losses;
  float location_weight;
  float confidence_weight;

  HOST_DEVICE Term At(std::int64_t i) const {
    const PriorLoss loss = losses[i];
    if (!loss.selected) return {};
    return {location_weight * loss.location + confidence_weight * loss.confidence, static_cast<float>(loss.matches)};
  }
};

// With the variance encoded in the target, this lacks the true derivative's factor of 1 / variance. So does the SSD
// fork, and published learning rates were tuned for that.
struct LocationDerivatives {
  LocationErrors errors;
  const PriorLoss* losses;
  float weight;

  HOST_DEVICE float Derivative(std::int64_t row) const {
    const MatchingProblem& matching = errors.matching;
    const std::int64_t k = TakeCoordinate(row, 4);
    const std::int64_t set = TakeCoordinate(row, matching.predictions.sets);
    const int t = matching.matches[row * matching.groups + (matching.groups > 1 ? set : 0)].target;
    if (t < 0 || !losses[row].selected || errors.SetOf(matching.targets[t]) != set) return 0;
    const std::int64_t prior = TakeCoordinate(row, matching.predictions.num_priors);
    return weight * errors.Derivative(errors.Residuals(prior, matching.targets[t])[static_cast<int>(k)]);
  }
};

struct ConfidenceDerivatives {
  Confidences confidences;
  const PriorLoss* losses;

  HOST_DEVICE float Derivative(std::int64_t i) const {
    std::int64_t row = i;
    const std::int64_t label = TakeCoordinate(row, confidences.classes);
    const PriorLoss& loss = losses[row];
    if (!loss.selected) return 0;
    const float x = confidences.scores[i];
    return (confidences.softmax ? expf(x - loss.log_sum) : Logistic(x)) - (label == loss.label ? 1.F : 0.F);
  }
};

}  // namespace framework::detection
