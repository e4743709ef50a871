// The first step of MultiBoxLoss, which matches priors to ground truth boxes.
#pragma once

#include <cstdint>

#include "framework/families/detection/layers/priors.hpp"
#include "framework/families/detection/ranking.hpp"

namespace framework::detection {

// A ground truth box. Those of a whole batch form one list, ordered by image.
struct Target {
  Box box;
  int image;
  int label;
};

struct PriorMatch {
  static constexpr int kNone = -1;
  static constexpr int kIgnored = -2;

  int target;     // The index of the matched Target, or kNone or kIgnored.
  float overlap;  // The IoU with the ground truth box that the prior overlaps most.
  bool claimed;   // Whether bipartite matching made the match, rather than the threshold.
};

// The candidates for an image's ground truth boxes are its priors or its predicted boxes. They are matched in one
// group, or in a separate group for each class. There is a PriorMatch for each of images x priors x groups.
struct MatchingProblem {
  Predictions predictions;
  const Target* targets;
  const int* first_targets;  // The index of each image's first target, and then the total.
  std::int64_t groups;       // The number of groups in each image.
  bool by_prior;             // Whether the candidates are priors, rather than predicted boxes.
  bool ignore_outside;       // Whether to ignore candidates that extend beyond the image.
  PriorMatch* matches;

  static constexpr float kMinOverlap = 1e-6F;

  HOST_DEVICE std::int64_t IndexOf(std::int64_t image, std::int64_t prior, std::int64_t group) const {
    return (image * predictions.num_priors + prior) * groups + group;
  }
  HOST_DEVICE std::int64_t GroupOf(const Target& target) const { return groups > 1 ? target.label : 0; }
  // If the candidates are predicted boxes, each set of offsets is a group.
  HOST_DEVICE Box Candidate(std::int64_t image, std::int64_t prior, std::int64_t group) const {
    return by_prior ? predictions.Prior(prior) : predictions.Decoded(IndexOf(image, prior, group));
  }

  // Finds the unclaimed candidate that overlaps a target most. Returns the RankKey of its overlap and its index, or
  // kLastKey if there is none.
  template <class Team>
  HOST_DEVICE std::uint64_t BestFreeCandidate(Team team, const Target& target) const {
    const std::int64_t group = GroupOf(target);
    std::uint64_t best = kLastKey;
    for (int prior = team.rank(); prior < predictions.num_priors; prior += team.size()) {
      const float overlap = IoU(Candidate(target.image, prior, group), target.box);
      if (!(overlap > kMinOverlap)) continue;
      const PriorMatch& match = matches[IndexOf(target.image, prior, group)];
      if (!match.claimed && match.target != PriorMatch::kIgnored) best = Min(best, RankKey(overlap, prior));
    }
    return team.Least(best);
  }
};

HOST_DEVICE bool IsOutside(float coordinate) { return coordinate < 0 || coordinate > 1; }

// Runs over Indices, one for each PriorMatch. A candidate is matched to the ground truth box that it overlaps most, if
// their IoU is at least `threshold`.
struct MatchByThreshold {
  MatchingProblem matching;
  float threshold;

  HOST_DEVICE void operator()(std::int64_t i) const {
    std::int64_t image = i;
    const std::int64_t group = TakeCoordinate(image, matching.groups);
    const std::int64_t prior = TakeCoordinate(image, matching.predictions.num_priors);
    const Box box = matching.Candidate(image, prior, group);
    PriorMatch match{.target = PriorMatch::kNone, .overlap = 0, .claimed = false};
    for (int t = matching.first_targets[image]; t < matching.first_targets[image + 1]; ++t) {
      if (matching.GroupOf(matching.targets[t]) != group) continue;
      const float overlap = IoU(box, matching.targets[t].box);
      if (!(overlap > Max(match.overlap, float{MatchingProblem::kMinOverlap}))) continue;
      match.overlap = overlap;
      if (overlap >= threshold) match.target = t;
    }
    if (matching.ignore_outside && (IsOutside(box.x1) || IsOutside(box.y1) || IsOutside(box.x2) || IsOutside(box.y2))) {
      match.target = PriorMatch::kIgnored;
    }
    matching.matches[i] = match;
  }
};

// Runs over Jobs, one for each target, and finds the first choices for MatchBipartite.
struct FindBestCandidates {
  MatchingProblem matching;
  std::uint64_t* choices;

  template <class Team>
  HOST_DEVICE void operator()(Team team, std::int64_t target) const {
    const std::uint64_t choice = matching.BestFreeCandidate(team, matching.targets[target]);
    if (team.rank() == 0) choices[target] = choice;
  }
};

// Runs over Jobs, one for each image. Every ground truth box claims a candidate of its own, greedily, in the order of
// falling overlap. A box searches for another candidate only when its turn comes and its choice is already taken.
struct MatchBipartite {
  MatchingProblem matching;
  std::uint64_t* choices;

  template <class Team>
  HOST_DEVICE void operator()(Team team, std::int64_t image) const {
    const int end = matching.first_targets[image + 1];
    while (true) {
      std::uint64_t own_best = kLastKey;
      int own_target = 0;
      for (int t = matching.first_targets[image] + team.rank(); t < end; t += team.size()) {
        if (choices[t] >= own_best) continue;
        own_best = choices[t];
        own_target = t;
      }
      const std::uint64_t best = team.Least(own_best);
      if (best == kLastKey) return;
      const auto t = static_cast<int>(team.Least(own_best == best ? static_cast<std::uint64_t>(own_target) : kLastKey));
      const Target target = matching.targets[t];
      PriorMatch& match = matching.matches[matching.IndexOf(image, IndexInKey(best), matching.GroupOf(target))];
      const bool taken = match.claimed;
      const std::uint64_t next_choice = taken ? matching.BestFreeCandidate(team, target) : kLastKey;
      team.Sync();
      if (team.rank() == 0) {
        choices[t] = next_choice;
        if (!taken) match = {.target = t, .overlap = match.overlap, .claimed = true};
      }
      team.Sync();
    }
  }
};

// Does the work of all three kernels on the host, in a time that follows the number of pairs that overlap.
void MatchCrowds(const MatchingProblem& matching, std::int64_t images, float threshold);

}  // namespace framework::detection
