// What a detector finds, and what it ought to find.
#pragma once

#include <vector>

#include "framework/blob.hpp"
#include "framework/box.hpp"

namespace framework::detection {

struct GroundTruth {
  int image = 0;
  int label = 0;
  Box box;
  bool difficult = false;
  int instance = 0;  // Among the boxes of its class in its image.
};

// Blobs of either are 1 x 1 x rows x the number below. Rows that only say that there is nothing are left out.
inline constexpr int kDetectionColumns = 7;    // image, class, score, x1, y1, x2, y2
inline constexpr int kGroundTruthColumns = 8;  // image, class, instance, x1, y1, x2, y2, difficult
// DetectionEvaluate's rows: image, class, score, true, false. Before them come -1, class, count of true boxes, -1, -1.
inline constexpr int kMatchColumns = 5;

bool HoldsRows(const Blob& blob, int columns);
// These throw if an image or a class is not a number from 0 to 2^24.
std::vector<Detection> ReadDetections(const Blob& blob);
std::vector<GroundTruth> ReadGroundTruth(const Blob& blob);
void WriteGroundTruth(const std::vector<GroundTruth>& ground_truths, Blob& blob);  // Reshapes it.

}  // namespace framework::detection
