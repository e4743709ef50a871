// MultiBoxLoss once the priors are matched: each one's share of the loss, the choice of those that count, and the
// formulas for LossSum.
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

// One prior of one image.
struct PriorLoss {
  float confidence;
  float location;
  float log_sum;  // Of the exponentials of its confidences, for a softmax.
  int label;
  int matches;
  bool ignored;
  bool counted;
};

// How far the offsets of matches are from those that would give their true boxes.
struct LocationErrors {
  MatchingProblem matching;
  bool smooth;       // Otherwise squared.
  bool inside_only;  // Coordinates of a candidate that lie outside the image have no error.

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
  HOST_DEVICE float Slope(float residual) const { return smooth ? SmoothL1Slope(residual) : residual; }
};

struct Confidences {
  const float* scores;
  std::int64_t classes;
  int background;
  bool softmax;  // Otherwise a logistic function for each class.

  // Sets `confidence` and `log_sum` from `label`.
  HOST_DEVICE void Measure(std::int64_t row, PriorLoss& loss) const {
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

// Over Indices, one for each prior of each image. Its hardness is kNoScore unless mining may choose it.
struct MeasurePriors {
  LocationErrors errors;
  Confidences confidences;
  Mining mining;
  PriorLoss* losses;
  float* hardness;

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
      loss.label = target.label;  // Of several, the highest.
      ++loss.matches;
    }
    confidences.Measure(i, loss);

    const bool has_boxes = matching.first_targets[image] < matching.first_targets[image + 1];
    const bool is_negative = loss.matches == 0 && !loss.ignored && matches[0].overlap < mining.negative_overlap;
    const bool in_pool = mining.kind == Mining::Kind::kHardExamples || is_negative;
    hardness[i] = has_boxes && in_pool ? loss.confidence + loss.location : float{kNoScore};
    // A NaN cannot be ranked, and must not pass unseen.
    loss.counted = mining.kind == Mining::Kind::kNone || std::isnan(hardness[i]) ||
                   (mining.kind == Mining::Kind::kHardNegatives && loss.matches > 0);
    losses[i] = loss;
  }
};

// Over Jobs, one for each image: counts the first of its priors by hardness.
struct CountHardest {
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
      loss.counted = !loss.ignored;
    }
  }
};

// A term for each prior of each image.
struct MultiBoxTerms {
  const PriorLoss* losses;
  float location_weight;
  float confidence_weight;

  HOST_DEVICE Term At(std::int64_t i) const {
    const PriorLoss loss = losses[i];
    if (!loss.counted) return {};
    return {location_weight * loss.location + confidence_weight * loss.confidence, static_cast<float>(loss.matches)};
  }
};

// With the variance in the target this lacks the true slope's factor of 1 / variance. Rates have been tuned to that.
struct LocationSlopes {
  LocationErrors errors;
  const PriorLoss* losses;
  float weight;

  HOST_DEVICE float Slope(std::int64_t row) const {
    const MatchingProblem& matching = errors.matching;
    const std::int64_t k = TakeCoordinate(row, 4);
    const std::int64_t set = TakeCoordinate(row, matching.predictions.sets);
    const int t = matching.matches[row * matching.groups + (matching.groups > 1 ? set : 0)].target;
    if (t < 0 || !losses[row].counted || errors.SetOf(matching.targets[t]) != set) return 0;
    const std::int64_t prior = TakeCoordinate(row, matching.predictions.num_priors);
    return weight * errors.Slope(errors.Residuals(prior, matching.targets[t])[static_cast<int>(k)]);
  }
};

struct ConfidenceSlopes {
  Confidences confidences;
  const PriorLoss* losses;

  HOST_DEVICE float Slope(std::int64_t i) const {
    std::int64_t row = i;
    const std::int64_t label = TakeCoordinate(row, confidences.classes);
    const PriorLoss& loss = losses[row];
    if (!loss.counted) return 0;
    const float x = confidences.scores[i];
    return (confidences.softmax ? expf(x - loss.log_sum) : Logistic(x)) - (label == loss.label ? 1.F : 0.F);
  }
};

}  // namespace framework::detection
