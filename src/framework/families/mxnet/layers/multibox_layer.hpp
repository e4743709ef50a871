// The base of MultiBoxDetection and MultiBoxTarget, which both take anchors and a score of each class for each anchor.
#pragma once

#include <cstdint>

#include "framework/io/field_checker.hpp"
#include "framework/kit/portable_layer.hpp"

namespace framework::mxnet {

class MultiBoxLayer : public PortableLayer {
 protected:
  Traits traits() const final { return {.backward_reads = Reads::kNothing, .replayable = true}; }
  bool HasGradient(int /*bottom*/) const final { return false; }

  Lanes<4> Variances(const char* field, const google::protobuf::RepeatedField<float>& stated) const {
    if (stated.empty()) return {{0.1F, 0.1F, 0.2F, 0.2F}};
    if (stated.size() != 4) FailField(field, " is given ", stated.size(), " times; give four");
    for (const float variance : stated) FieldChecker(origin()).Positive(field, variance);
    return MakeLanes<4>([&](int k) { return stated[k]; });
  }

  // Returns the extent of the scores: images x classes x anchors.
  Extent CheckScores(const Blobs& bottom, int scores, int anchors) const {
    constexpr std::int64_t kMostAnchors = 1 << 24;
    const Shape& shape = bottom[scores]->shape();
    if (shape.size() != 3 || shape[1] < 2 || shape[2] < 1 || shape[2] > kMostAnchors) {
      Fail(Describe(bottom, scores), " has to be images x classes x anchors, with a background and at most ",
           kMostAnchors, " anchors");
    }
    if (bottom[anchors]->count() != 4 * shape[2]) {
      Fail(Describe(bottom, anchors), " has to hold four corners for each of the ", shape[2], " anchors of ",
           Describe(bottom, scores));
    }
    return {shape[0], shape[1], shape[2]};
  }
};

}  // namespace framework::mxnet
