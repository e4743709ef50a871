// The kernels of MultiBoxDetection, in the order in which they run.
#pragma once

#include <cstdint>

#include "framework/families/detection/layers/priors.hpp"
#include "framework/families/detection/ranking.hpp"

namespace framework::mxnet {

inline constexpr int kRowColumns = 6;  // class, score, x1, y1, x2, y2

struct ClassScores {
  const float* probabilities;
  Extent extent;  // images x classes x anchors

  struct Best {
    int label;  // It counts from 0, without the background.
    float score;
  };

  HOST_DEVICE Best BestOf(std::int64_t image, std::int64_t anchor) const {
    const float* first = probabilities + (image * extent.channels + 1) * extent.inner + anchor;
    Best best{0, *first};
    for (int label = 1; label < extent.channels - 1; ++label) {
      if (const float score = first[label * extent.inner]; score > best.score) best = {label, score};
    }
    return best;
  }
};

// Runs over Indices, one for each anchor of each image, and gives the key by which the rows are sorted. Equal keys keep
// the anchors' order. NaN goes first, so that it shows.
struct KeyAnchors {
  ClassScores scores;
  float threshold;
  bool by_score;
  float* keys;

  HOST_DEVICE void operator()(std::int64_t i) const {
    std::int64_t image = i;
    const std::int64_t anchor = TakeCoordinate(image, scores.extent.inner);
    const float score = scores.BestOf(image, anchor).score;
    keys[i] = score < threshold ? float{detection::kNoScore} : !by_score ? 0 : score == score ? score : INFINITY;
  }
};

// The first rows of each image, which take part in the suppression. There is a list for each class, or one for all.
struct Contest {
  std::int64_t rows;
  std::int64_t lists;
  float* keys;  // images x rows x lists
  detection::Box* boxes;
};

// Runs over Indices, one for each row. If there is a contest, the rows get their classes only afterwards.
struct WriteRows {
  ClassScores scores;
  detection::RankedLists sorted;
  const float* offsets;
  const float* anchors;
  Lanes<4> variances;
  bool clip;
  Contest contest;
  float* rows;

  HOST_DEVICE void operator()(std::int64_t i) const {
    std::int64_t image = i;
    const std::int64_t place = TakeCoordinate(image, scores.extent.inner);
    ClassScores::Best best{-1, -1};
    detection::Box box{-1, -1, -1, -1};
    if (place < sorted.counts[image]) {
      const std::int64_t anchor = sorted.Of(image)[place];
      const float* deltas = offsets + 4 * (image * scores.extent.inner + anchor);
      best = scores.BestOf(image, anchor);
      box = Decode(detection::BoxCode::kCentreSize, detection::Box::From(anchors + 4 * anchor),
                   MakeLanes<4>([&](int k) { return deltas[k] * variances[k]; }));
      if (clip) box = Clamped(box);
    }
    float* row = rows + i * kRowColumns;
    row[0] = contest.rows > 0 ? -1 : static_cast<float>(best.label);
    row[1] = best.score;
    box.CopyTo(row + 2);
    if (place >= contest.rows) return;
    const std::int64_t entry = image * contest.rows + place;
    contest.boxes[entry] = box;
    for (std::int64_t list = 0; list < contest.lists; ++list) {
      const bool enters = best.label >= 0 && (contest.lists == 1 || list == best.label);
      contest.keys[entry * contest.lists + list] = enters ? 0 : float{detection::kNoScore};
    }
  }
};

// Runs over Indices, one for each entry that the contest's lists have room for. A row that is left gets its class.
struct RestoreClasses {
  ClassScores scores;
  detection::RankedLists sorted;
  detection::RankedLists left;
  Contest contest;
  float* rows;

  HOST_DEVICE void operator()(std::int64_t list) const {
    const std::int64_t position = TakeCoordinate(list, contest.rows);
    if (position >= left.counts[list]) return;
    const std::int64_t image = list / contest.lists;
    const std::int64_t place = left.Of(list)[position];
    rows[(image * scores.extent.inner + place) * kRowColumns] =
        static_cast<float>(scores.BestOf(image, sorted.Of(image)[place]).label);
  }
};

}  // namespace framework::mxnet
