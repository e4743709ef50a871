// Evaluates a detector: it matches detections to the ground truth, and computes the average precision.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "framework/families/detection/detection.hpp"

namespace framework::detection {

enum class Match : std::uint8_t { kTruePositive, kFalsePositive, kIgnored };

struct MatchRule {
  float least_overlap = 0.5F;
  bool must_exceed = false;  // Whether an overlap equal to `least_overlap` is too little.
  bool in_pixels = false;    // Whether overlaps are measured with PixelIoU.
  bool ignore_difficult = false;
};

// Sorts the detections by image, class and descending score, and returns the match of each. A detection is compared
// only with the ground truth of its image and class that it overlaps most. It is a true positive if it is the first to
// match that box.
std::vector<Match> MatchDetections(std::vector<Detection>& detections, std::span<const GroundTruth> ground_truths,
                                   const MatchRule& rule);

// One class's results over a whole data set.
class PrecisionCurve {
 public:
  void AddGroundTruth(std::int64_t count) { ground_truths_ += count; }
  void Add(float score, Match match);

  std::int64_t ground_truths() const { return ground_truths_; }

  // These are the variants of average precision. Each is 0 without ground truth or without detections. The envelope at
  // a recall is the best precision at that recall or any greater one.
  double Integral() const;              // The area under the curve as it is.
  double Envelope() const;              // The area under the envelope: PASCAL VOC from 2010 on.
  double MaxIntegral() const;           // SSD's form of that, whose envelope starts one detection earlier.
  double AtPoints(int points) const;    // The envelope's mean at recalls 0, 1 / (points - 1), ..., 1.
  double ElevenPointsOfFloats() const;  // SSD's form of AtPoints(11), where a recall of just 0.7 or 0.9 falls short.

 private:
  struct Entry {
    float score;
    bool is_true_positive;
  };
  struct Point {
    double recall;
    double precision;
    double envelope;
  };

  std::vector<Point> Points() const;  // Returns a point for each detection, best score first.
  static double MeanEnvelope(const std::vector<Point>& curve, int points);

  std::vector<Entry> entries_;
  std::int64_t ground_truths_ = 0;
};

}  // namespace framework::detection
