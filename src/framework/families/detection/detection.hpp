// Reads and writes the blobs that hold detections and ground truth.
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
  int instance = 0;  // The index among the boxes of the same class and image.
};

// Both kinds of blob are 1 x 1 x rows x columns. Reading skips the placeholder rows that stand for "no boxes".
inline constexpr int kDetectionColumns = 7;    // image, class, score, x1, y1, x2, y2
inline constexpr int kGroundTruthColumns = 8;  // image, class, instance, x1, y1, x2, y2, difficult
// A row of DetectionEvaluate is image, class, score, true positive, false positive. Before those rows, each class has
// one of -1, class, number of ground truth boxes, -1, -1.
inline constexpr int kMatchColumns = 5;

bool HoldsRows(const Blob& blob, int columns);
// These throw if an image or a class is not a number from 0 to 2^24.
std::vector<Detection> ReadDetections(const Blob& blob);
std::vector<GroundTruth> ReadGroundTruth(const Blob& blob);
void WriteGroundTruth(const std::vector<GroundTruth>& ground_truths, Blob& blob);  // It reshapes the blob.

}  // namespace framework::detection
