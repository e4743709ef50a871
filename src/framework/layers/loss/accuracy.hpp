// The kernels of Accuracy.
#pragma once

#include <cstdint>

#include "framework/kit/arithmetic.hpp"
#include "framework/layers/loss/labels.hpp"

namespace framework {

struct ItemResult {
  std::int64_t label;  // -1 if the position does not count.
  bool hit;
};

// Runs over Lines, and counts the classes that outrank the label. Ties and NaN count against the label.
struct CheckTopK {
  const float* scores;
  ClassLabels labels;
  float top_k;
  float sign;  // It is -1 if the lowest score ranks first.
  ItemResult* results;

  template <class Team>
  HOST_DEVICE void operator()(Team team, const Line& line) const {
    const std::int64_t label = labels.At(line.index);
    float outranking = 0;
    for (std::int64_t k = team.rank(); label >= 0 && k < line.length; k += team.size()) {
      if (k != label && !(sign * scores[line.At(k)] < sign * scores[line.At(label)])) ++outranking;
    }
    outranking = team.Sum(outranking);
    if (team.rank() == 0) results[line.index] = {label, outranking < top_k};
  }
};

// Supplies the hits to Total, for one result over all positions or for one result per class.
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
