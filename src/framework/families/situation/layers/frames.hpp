// What the kernels of situation recognition share. A frame is a verb, then a value for each of that verb's roles,
// padded to a fixed number of slots. docs/situation.md has the formulas.
#pragma once

#include <cmath>
#include <cstdint>

#include "framework/kit/domains.hpp"

namespace framework::situation {

inline constexpr float kPadding = -1;
inline constexpr float kUnknownValue = -2;
inline constexpr float kUnseenValue = -3;  // A noun that is not among the role's values, so no prediction matches it.

// The loss sums such a label's role out.
HOST_DEVICE bool NamesNoValue(float label) { return label == kUnknownValue || label == kUnseenValue; }

// The ground truth frames of each image, which are called its references.
struct References {
  const float* labels;
  std::int64_t per_image;
  std::int64_t slots;

  HOST_DEVICE float At(std::int64_t image, std::int64_t reference, std::int64_t slot) const {
    return truncf(labels[(image * per_image + reference) * slots + slot]);
  }

  HOST_DEVICE bool IsScored(std::int64_t image, std::int64_t slot) const {
    for (std::int64_t r = 0; r < per_image; ++r) {
      if (At(image, r, slot) == kUnknownValue) return false;
    }
    return At(image, 0, slot) != kPadding;
  }
};

// Returns a domain with a team of threads for each of `count` jobs of about `length` elements. It is for kernels that
// find their own elements from Line::index.
inline Lines Teams(std::int64_t count, std::int64_t length) { return {{.outer = count, .channels = length}}; }

enum class Ties : std::uint8_t { kLowestWins, kHighestWins };

struct Best {
  float score;
  int index;  // -1 if no score is a number.
};

// Finds the highest of score(0) ... score(length - 1), for a length of at most 2^24. The whole team has to call it.
template <Ties kTies, class Team, class Score>
HOST_DEVICE Best FindBest(Team team, int length, const Score& score) {
  constexpr bool kHighest = kTies == Ties::kHighestWins;
  Best own{-INFINITY, -1};
  for (int k = team.rank(); k < length; k += team.size()) {
    const float candidate = score(k);
    if (candidate > own.score || (candidate == own.score && (kHighest || own.index < 0))) own = {candidate, k};
  }
  const float best = team.Max(own.score);
  const bool contends = own.index >= 0 && own.score == best;
  const float winner = team.Max(contends ? static_cast<float>(kHighest ? own.index : -own.index) : -INFINITY);
  return {best, winner == -INFINITY ? -1 : static_cast<int>(fabsf(winner))};
}

}  // namespace framework::situation
