#include "framework/families/detection/detection.hpp"

#include <algorithm>
#include <cstdint>
#include <string_view>

#include "framework/core/buffer.hpp"
#include "framework/error.hpp"

namespace framework::detection {
namespace {

int Number(float value, std::string_view what, std::string_view rows, std::int64_t row) {
  if (!(value >= 0 && value <= 0x1p24F)) {
    throw Error(Text("row ", row, " of the ", rows, " has the ", what, ' ', value, "; use a number from 0 up"));
  }
  return static_cast<int>(value);
}

}  // namespace

bool HoldsRows(const Blob& blob, int columns) { return blob.num_axes() > 0 && blob.shape(-1) == columns; }

std::vector<Detection> ReadDetections(const Blob& blob) {
  std::vector<Detection> detections;
  const float* row = blob.cpu_data();
  for (std::int64_t i = 0; i < blob.count() / kDetectionColumns; ++i, row += kDetectionColumns) {
    if (row[0] == -1 || row[1] == -1) continue;
    detections.push_back({.image = Number(row[0], "image", "detections", i),
                          .label = Number(row[1], "class", "detections", i),
                          .score = row[2],
                          .box = Box::From(row + 3)});
  }
  return detections;
}

std::vector<GroundTruth> ReadGroundTruth(const Blob& blob) {
  std::vector<GroundTruth> ground_truths;
  const float* row = blob.cpu_data();
  for (std::int64_t i = 0; i < blob.count() / kGroundTruthColumns; ++i, row += kGroundTruthColumns) {
    if (row[0] == -1) continue;
    if (!std::all_of(row + 3, row + 7, [](float corner) { return std::isfinite(corner); })) {
      throw Error(Text("row ", i, " of the ground truth has the box ", row[3], ", ", row[4], ", ", row[5], ", ", row[6],
                       "; use finite fractions of the image's size"));
    }
    ground_truths.push_back({.image = Number(row[0], "image", "ground truth", i),
                             .label = Number(row[1], "class", "ground truth", i),
                             .box = Box::From(row + 3),
                             .difficult = row[7] != 0});
  }
  return ground_truths;
}

void WriteGroundTruth(const std::vector<GroundTruth>& ground_truths, Blob& blob) {
  blob.Reshape({1, 1, std::max<std::int64_t>(std::ssize(ground_truths), 1), kGroundTruthColumns});
  auto* row = static_cast<float*>(blob.data_buffer()->Overwrite(Device::kCpu));
  if (ground_truths.empty()) std::fill_n(row, kGroundTruthColumns, -1.F);
  for (const GroundTruth& ground_truth : ground_truths) {
    row[0] = static_cast<float>(ground_truth.image);
    row[1] = static_cast<float>(ground_truth.label);
    row[2] = static_cast<float>(ground_truth.instance);
    ground_truth.box.CopyTo(row + 3);
    row[7] = ground_truth.difficult ? 1 : 0;
    row += kGroundTruthColumns;
  }
}

}  // namespace framework::detection
