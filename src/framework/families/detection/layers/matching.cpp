#include "framework/families/detection/layers/matching.hpp"

#include <algorithm>
#include <functional>
#include <queue>
#include <tuple>
#include <utility>
#include <vector>

#include "framework/families/detection/box_grid.hpp"
#include "framework/kit/cpu/loops.hpp"

namespace framework::detection {
namespace {

// The RankKeys of the candidates that a target may claim. It mostly needs only the best,
// so they are kept in a heap rather than sorted.
using Choices = std::priority_queue<std::uint64_t, std::vector<std::uint64_t>, std::greater<>>;

// Does what MatchByThreshold does for one candidate, and adds it to the choices of the targets that it overlaps.
void MatchCandidate(const MatchingProblem& matching, const BoxGrid& grid, std::int64_t image, int prior,
                    std::int64_t group, float threshold, std::vector<Choices>& choices) {
  const Box box = matching.Candidate(image, prior, group);
  const bool is_ignored =
      matching.ignore_outside && (IsOutside(box.x1) || IsOutside(box.y1) || IsOutside(box.x2) || IsOutside(box.y2));
  float best = 0;
  int best_target = PriorMatch::kNone;
  grid.ForEachNear(box, 0, [&](int t) {
    const float overlap = IoU(box, matching.targets[t].box);
    if (!(overlap > MatchingProblem::kMinOverlap)) return true;
    if (overlap > best || (overlap == best && t < best_target)) std::tie(best, best_target) = std::pair(overlap, t);
    if (!is_ignored) choices[t - matching.first_targets[image]].push(RankKey(overlap, prior));
    return true;
  });
  const int target = is_ignored ? PriorMatch::kIgnored : best >= threshold ? best_target : PriorMatch::kNone;
  matching.matches[matching.IndexOf(image, prior, group)] = {.target = target, .overlap = best, .claimed = false};
}

void MatchImage(const MatchingProblem& matching, std::int64_t image, float threshold) {
  const int first = matching.first_targets[image];
  const int end = matching.first_targets[image + 1];
  std::vector<BoxGrid> grids(matching.groups);
  for (int t = first; t < end; ++t) grids[matching.GroupOf(matching.targets[t])].Add(matching.targets[t].box, t);
  std::vector<Choices> choices(end - first);
  for (int prior = 0; prior < matching.predictions.num_priors; ++prior) {
    for (std::int64_t group = 0; group < matching.groups; ++group) {
      MatchCandidate(matching, grids[group], image, prior, group, threshold, choices);
    }
  }

  using Bid = std::pair<std::uint64_t, int>;  // A target's best remaining choice, and the target.
  std::priority_queue<Bid, std::vector<Bid>, std::greater<>> bids;
  const auto bid = [&](int t) {
    if (choices[t - first].empty()) return;
    bids.emplace(choices[t - first].top(), t);
    choices[t - first].pop();
  };
  for (int t = first; t < end; ++t) bid(t);
  while (!bids.empty()) {
    const auto [key, t] = bids.top();
    bids.pop();
    PriorMatch& match =
        matching.matches[matching.IndexOf(image, IndexInKey(key), matching.GroupOf(matching.targets[t]))];
    if (match.claimed) {
      bid(t);
    } else {
      match = {.target = t, .overlap = match.overlap, .claimed = true};
    }
  }
}

}  // namespace

void MatchCrowds(const MatchingProblem& matching, std::int64_t images, float threshold) {
  cpu::Loop(Jobs{images, 64 * matching.predictions.num_priors},
            [&](auto /*team*/, std::int64_t image) { MatchImage(matching, image, threshold); });
}

}  // namespace framework::detection
