// Reads words out of the scores and the labels of a net that is trained by CTC.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

namespace framework {

using Word = std::vector<float>;

// Takes the best class of each step, merges runs if asked to, and drops the blanks. A step's scores start `stride`
// after those of the step before.
inline Word DecodeGreedily(const float* scores, std::int64_t steps, std::int64_t stride, std::int64_t classes,
                           std::int64_t blank, bool merges_runs) {
  Word word;
  std::int64_t previous = blank;
  for (std::int64_t step = 0; step < steps; ++step) {
    const std::span<const float> row(scores + step * stride, classes);
    const std::int64_t best = std::ranges::max_element(row) - row.begin();
    if (best != blank && (best != previous || !merges_runs)) word.push_back(static_cast<float>(best));
    previous = best;
  }
  return word;
}

// A row of labels ends at a negative one, and its blanks do not count.
inline Word TrueWord(const float* labels, std::int64_t count, std::int64_t blank) {
  Word word(labels, std::find_if(labels, labels + count, [](float label) { return label < 0; }));
  std::erase(word, static_cast<float>(blank));
  return word;
}

}  // namespace framework
