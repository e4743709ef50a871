// The share of positions whose label is among the `top_k` highest scores. Ties, and NaN, count against the label.
#pragma once

#include <cstdint>

#include "framework/kit/arithmetic.hpp"
#include "framework/layers/loss/labels.hpp"

namespace framework {

struct ItemResult {
  std::int64_t label;  // -1 if the position does not count.
  bool hit;
};

// Over Lines.
struct JudgeScores {
  const float* scores;
  ClassLabels labels;
  float top_k;
  ItemResult* results;

  template <class Team>
  HOST_DEVICE void operator()(Team team, const Line& line) const {
    const std::int64_t label = labels.At(line.index);
    float fallbacks = 0;
    for (std::int64_t k = team.rank(); label >= 0 && k < line.length; k += team.size()) {
      if (k != label && !(scores[line.At(k)] < scores[line.At(label)])) ++fallbacks;
    }
    fallbacks = team.Sum(fallbacks);
    if (team.rank() == 0) results[line.index] = {label, fallbacks < top_k};
  }
};

// For Total: one result over all positions, or one for each class.
struct AccuracyTerms {
  const ItemResult* results;
  std::int64_t positions;
  bool by_class;
  float* accuracy;

  HOST_DEVICE Term At(std::int64_t index) const {
    const ItemResult result = results[TakeCoordinate(index, positions)];
    if (result.label < 0 || (by_class && result.label != index)) return {};
    return {result.hit ? 1.F : 0.F, 1};
  }
  HOST_DEVICE void Finish(std::int64_t result, double hits, double counted) const {
    accuracy[result] = static_cast<float>(hits / Max(counted, 1.0));
  }
};

}  // namespace framework
