// Adapts a net with YOLO heads to a Detector, and evaluates it as Darknet does.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "framework/families/darknet/data/dataset.hpp"
#include "framework/families/detection/adapters.hpp"
#include "framework/families/detection/average_precision.hpp"

namespace framework::darknet {

inline constexpr float kUsualThreshold = 0.25F;
inline constexpr float kScoringThreshold = 0.005F;
inline constexpr float kNmsThreshold = 0.45F;

bool IsHead(const caffe::LayerParameter& layer);

// Returns the number of classes of the last head, or nothing if the net has no head.
std::optional<int> CountClasses(const NetDefinition& net);

// Adds layers to the TEST phase that turn the heads into one output of detections, each scoring above `threshold`. A
// net that has no head, or has such an output already, stays as it is.
void AddDetectionOutput(NetDefinition& net, float threshold, float nms_threshold = kNmsThreshold);

// A YOLO takes RGB from 0 to 1, resized with the corners aligned: stretched, or with letter_box centred on grey.
detection::ImageFeeder AdaptYolo(NetDefinition& net, const detection::DetectorOptions& options);

// Visits the BGR images in order, with their indices, while it reads the next.
void ForEachImage(const std::vector<LabelledImage>& images,
                  const std::function<void(std::size_t, const Image&)>& visit);

struct ClassResult {
  detection::PrecisionCurve curve;
  std::int64_t detections = 0;
  // These include only detections above the threshold for counting.
  std::int64_t true_positives = 0;
  std::int64_t false_positives = 0;
  double sum_of_ious = 0;

  void Add(const detection::Detection& found, detection::Match match, const LabelledImage& image, float threshold);
};

// Runs the images in order. A detection has to overlap its ground truth by more than `min_iou`. One that
// overlaps only a difficult box does not count.
std::vector<ClassResult> Evaluate(detection::Detector& detector, const std::vector<LabelledImage>& images, int classes,
                                  float min_iou, float threshold_for_counting);

}  // namespace framework::darknet
