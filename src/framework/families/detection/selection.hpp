// Selects a detector's output rows from the boxes and class scores of all candidates.
#pragma once

#include <cstdint>

#include "framework/families/detection/detection.hpp"
#include "framework/families/detection/nms.hpp"
#include "framework/kit/array.hpp"
#include "framework/kit/workspace.hpp"

namespace framework::detection {

class DetectionSelector {
 public:
  // Sorts the candidates and applies NMS within each class of each image, and keeps the best `rule.most_kept` of each
  // image. Reshapes `top` to rows of detections (see detection.hpp) in order of image, class and descending score. If
  // there are none at all, row i is i followed by six -1. It waits for the GPU once, to learn the count, so a layer
  // that calls it is not replayable.
  void Select(Device device, Workspace& workspace, const ScoreLists& scores, const BoxLists& boxes, const NmsRule& rule,
              Blob& top);

 private:
  Ranking ranking_;
  Array<int> first_rows_;
};

// This kernel runs over Jobs, one for each image. It shortens the lists of the image's classes to the `most` best
// candidates overall, and in a tie the lower class wins. The lists are sorted already, so a bisection on the score
// finds the cut.
struct KeepBest {
  ScoreLists scores;
  RankedLists ranked;
  int most;

  HOST_DEVICE std::int64_t classes() const { return scores.extent.inner; }

  // Counts the candidates of one list whose key is at most `limit`. Keys order by score, and then by class.
  HOST_DEVICE int CountUpTo(std::uint64_t limit, std::int64_t image, std::int64_t label) const {
    const std::int64_t list = image * classes() + label;
    const float* score_of = scores.scores + image * scores.length() * classes() + label;
    int low = 0;
    for (int high = ranked.counts[list]; low < high;) {
      const int middle = low + (high - low) / 2;
      const std::uint64_t key = DescendingKey(score_of[ranked.Of(list)[middle] * classes()]);
      if (key * classes() + label <= limit) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    return low;
  }

  template <class Team>
  HOST_DEVICE void operator()(Team team, std::int64_t image) const {
    const auto total_up_to = [&](std::uint64_t limit) {
      int share = 0;
      for (std::int64_t c = team.rank(); c < classes(); c += team.size()) share += CountUpTo(limit, image, c);
      return team.Count(share);
    };
    std::uint64_t cut = static_cast<std::uint64_t>(classes()) << 32;  // It falls to the least key that admits enough.
    int admitted = total_up_to(cut);
    for (std::uint64_t low = 0; low < cut && admitted > most;) {
      const std::uint64_t middle = low + (cut - low) / 2;
      if (const int total = total_up_to(middle); total >= most) {
        cut = middle;
        admitted = total;
      } else {
        low = middle + 1;
      }
    }
    // Any excess is a tie within the class that the cut falls on.
    const auto tied = static_cast<std::int64_t>(cut % classes());
    for (std::int64_t c = team.rank(); c < classes(); c += team.size()) {
      ranked.counts[image * classes() + c] = CountUpTo(cut, image, c) - (c == tied ? Max(admitted - most, 0) : 0);
    }
  }
};

// This kernel runs over Indices, `longest` of them for each list, and writes one row for each candidate.
struct WriteDetections {
  ScoreLists scores;
  BoxLists boxes;
  RankedLists ranked;
  std::int64_t longest;
  const int* first_rows;
  float* rows;

  HOST_DEVICE void operator()(std::int64_t list) const {
    const std::int64_t place = TakeCoordinate(list, longest);
    if (place >= ranked.counts[list]) return;
    const int index = ranked.Of(list)[place];
    float* row = rows + (first_rows[list] + place) * kDetectionColumns;
    std::int64_t image = list;
    row[1] = static_cast<float>(TakeCoordinate(image, scores.extent.inner));
    row[0] = static_cast<float>(image);
    row[2] = scores.At(list, index);
    boxes.Of(list)[index].CopyTo(row + 3);
  }
};

}  // namespace framework::detection
