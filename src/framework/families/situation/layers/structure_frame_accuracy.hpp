// The kernels of StructureFrameAccuracy.
#pragma once

#include <cmath>
#include <cstdint>

#include "framework/families/situation/layers/frames.hpp"
#include "framework/kit/arithmetic.hpp"
#include "framework/kit/status.hpp"

namespace framework::situation {

struct FrameResult {
  int scored_slots;
  int right_slots;  // The number of scored slots in which some reference agrees with the true verb's predicted frame.
  bool matches_one_reference;
  bool verb_found;
};

// Each image's frames and their scores, beside its references. A line holds the scores of one image's verbs.
struct DecodedVerbs {
  References references;
  const float* frames;
  const float* scores;

  HOST_DEVICE const float* Frame(const Line& line, std::int64_t k) const {
    return frames + line.At(k) * references.slots;
  }

  // The best verb has rank 0. If two scores are equal, the later one ranks higher. NaN counts against the verb.
  template <class Team>
  HOST_DEVICE float RankOf(Team team, const Line& line, float verb) const {
    const int length = static_cast<int>(line.length);
    const Best best = FindBest<Ties::kHighestWins>(
        team, length, [&](int k) { return truncf(*Frame(line, k)) == verb ? scores[line.At(k)] : NAN; });
    float outranking = 0;
    for (int k = team.rank(); k < length; k += team.size()) {
      const float score = scores[line.At(k)];
      if (!(score < best.score || (score == best.score && k <= best.index))) ++outranking;
    }
    outranking = team.Sum(outranking);
    return best.index >= 0 ? outranking : INFINITY;
  }

  HOST_DEVICE FrameResult Compare(std::int64_t image, const float* frame) const {
    const auto agrees = [&](std::int64_t r, std::int64_t slot) {
      return references.At(image, r, slot) == truncf(frame[slot]);
    };
    FrameResult result{};
    for (std::int64_t slot = 1; slot < references.slots; ++slot) {
      if (!references.IsScored(image, slot)) continue;
      bool right = false;
      for (std::int64_t r = 0; r < references.per_image; ++r) right = right || agrees(r, slot);
      ++result.scored_slots;
      result.right_slots += right ? 1 : 0;
    }
    for (std::int64_t r = 0; r < references.per_image && !result.matches_one_reference; ++r) {
      std::int64_t slot = 1;
      while (slot < references.slots && (agrees(r, slot) || !references.IsScored(image, slot))) ++slot;
      result.matches_one_reference = slot == references.slots;
    }
    return result;
  }
};

// Runs over Lines, one for each image.
struct CompareFrames : DecodedVerbs {
  float top_k;
  IndexGuard guard;
  FrameResult* results;

  template <class Team>
  HOST_DEVICE void operator()(Team team, const Line& line) const {
    const std::int64_t verb = guard.Admit(references.At(line.index, 0, 0), line.index);
    const float rank = RankOf(team, line, static_cast<float>(verb));
    if (team.rank() != 0) return;
    FrameResult result = verb < 0 ? FrameResult{} : Compare(line.index, Frame(line, verb));
    result.verb_found = verb >= 0 && rank < top_k;
    results[line.index] = result;
  }
};

// The measures, in the order of the layer's tops. The last three repeat the three before them, as if every verb had
// been found.
enum FrameMeasure : std::uint8_t { kVerb, kValue, kAny, kFull, kGivenValue, kGivenAny, kGivenFull, kFrameMeasures };

struct RunningMeasure {
  float sum;
  std::uint32_t passes;
};

// Runs over Lines, one for each measure. A top accumulates its mean over `period` passes, and then starts again.
struct ComputeMeasures {
  const FrameResult* results;
  std::int64_t images;
  std::uint32_t period;
  RunningMeasure* running;
  float* tops[kFrameMeasures];

  template <class Team>
  HOST_DEVICE void operator()(Team team, const Line& line) const {
    const auto measure = static_cast<int>(line.index);
    Term sums;
    for (std::int64_t i = team.rank(); i < images; i += team.size()) {
      const Term term = TermOf(results[i], measure);
      sums.first += term.first;
      sums.second += term.second;
    }
    const float value = team.Sum(sums.first) / Max(team.Sum(sums.second), 1.F);
    if (team.rank() != 0) return;
    RunningMeasure& own = running[measure];
    own.sum = (own.passes == 0 ? 0 : own.sum) + value / static_cast<float>(period);
    own.passes = (own.passes + 1) % period;
    *tops[measure] = own.sum;
  }

  // Returns an image's contribution to the numerator and to the denominator of a measure.
  HOST_DEVICE static Term TermOf(const FrameResult& result, int measure) {
    const float credit = result.verb_found || measure >= kGivenValue ? 1 : 0;
    if (measure == kValue || measure == kGivenValue) {
      return {credit * static_cast<float>(result.right_slots), static_cast<float>(result.scored_slots)};
    }
    if (measure == kAny || measure == kGivenAny) return {result.right_slots == result.scored_slots ? credit : 0, 1};
    return {measure == kVerb || result.matches_one_reference ? credit : 0, 1};
  }
};

}  // namespace framework::situation
