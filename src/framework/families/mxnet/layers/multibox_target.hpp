// The kernels of MultiBoxTarget that come before and after the matching.
#pragma once

#include <cmath>
#include <cstdint>

#include "framework/families/detection/layers/matching.hpp"

namespace framework::mxnet {

// Runs over Indices, one for each image. Its boxes end at the first row of class -1. Later rows become boxes without
// area, which match nothing.
struct ReadTargets {
  const float* labels;
  std::int64_t rows;
  std::int64_t columns;
  detection::Target* targets;

  HOST_DEVICE void operator()(std::int64_t image) const {
    bool has_ended = false;
    for (std::int64_t i = image * rows; i < (image + 1) * rows; ++i) {
      const float* row = labels + i * columns;
      has_ended = has_ended || row[0] == -1;
      targets[i] = {has_ended ? detection::Box{} : detection::Box::From(row + 1), static_cast<int>(image), 0};
    }
  }
};

// Runs over Indices, one for each anchor of each image. With mining it leaves the negatives for later, and gives each
// candidate a key: the less that it is taken for background, the higher.
struct WriteTargets {
  detection::MatchingProblem matching;
  const float* labels;
  std::int64_t label_rows;
  std::int64_t label_columns;
  const float* scores;
  std::int64_t classes;
  Lanes<4> variances;
  float ignore_label;
  float mining_threshold;
  float* keys;  // This is null without mining.
  float* offsets;
  float* mask;
  float* class_targets;

  HOST_DEVICE void operator()(std::int64_t i) const {
    const std::int64_t anchors = matching.predictions.num_priors;
    std::int64_t image = i;
    const std::int64_t anchor = TakeCoordinate(image, anchors);
    const detection::PriorMatch match = matching.matches[i];
    const bool is_positive = match.target >= 0;
    const bool has_boxes = label_rows > 0 && labels[image * label_rows * label_columns] != -1;
    const Lanes<4> code = is_positive ? Encode(detection::BoxCode::kCentreSize, matching.predictions.Prior(anchor),
                                               matching.targets[match.target].box)
                                      : Lanes<4>{};
    for (int k = 0; k < 4; ++k) {
      offsets[4 * i + k] = code[k] / variances[k];
      mask[4 * i + k] = is_positive ? 1 : 0;
    }
    class_targets[i] = is_positive                    ? labels[match.target * label_columns] + 1
                       : has_boxes && keys == nullptr ? 0
                                                      : ignore_label;
    if (keys == nullptr) return;
    const bool is_candidate = has_boxes && !is_positive && match.overlap < mining_threshold;
    keys[i] = is_candidate ? BackgroundLoss(scores + image * classes * anchors + anchor, anchors)
                           : float{detection::kNoScore};
  }

  HOST_DEVICE float BackgroundLoss(const float* first, std::int64_t step) const {
    float largest = *first;
    for (std::int64_t k = 1; k < classes; ++k) largest = Max(largest, first[k * step]);
    float sum = 0;
    for (std::int64_t k = 0; k < classes; ++k) sum += expf(first[k * step] - largest);
    return logf(sum) + (largest - *first);
  }
};

// Runs over Jobs, one for each image, and gives the class 0 to its hardest candidates.
struct MarkNegatives {
  const detection::PriorMatch* matches;
  detection::RankedLists candidates;
  std::int64_t anchors;
  float ratio;
  float least;
  float* class_targets;

  template <class Team>
  HOST_DEVICE void operator()(Team team, std::int64_t image) const {
    int share = 0;
    for (std::int64_t a = team.rank(); a < anchors; a += team.size())
      share += matches[image * anchors + a].target >= 0 ? 1 : 0;
    const float wanted = Max(floorf(ratio * static_cast<float>(team.Count(share))), least);
    const auto count = static_cast<int>(Min(wanted, static_cast<float>(candidates.counts[image])));
    for (int k = team.rank(); k < count; k += team.size()) class_targets[image * anchors + candidates.Of(image)[k]] = 0;
  }
};

}  // namespace framework::mxnet
