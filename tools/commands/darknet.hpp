// The parts of `caffe darknet`, which takes the command lines of Darknet's own program.
#pragma once

#include <gflags/gflags.h>

#include <filesystem>
#include <optional>
#include <string>

#include "framework/families/darknet/yolo_detector.hpp"
#include "tools/cli/command.hpp"

DECLARE_double(thresh);
DECLARE_double(iou_thresh);
DECLARE_int32(points);

namespace framework::tools {

// Each action gets the operands that follow its name. Their number has been checked.
void TrainDarknetDetector(const Operands& operands);  // DATA CFG [WEIGHTS]
void ScoreDarknetDetector(const Operands& operands);  // DATA CFG WEIGHTS
void TestDarknetDetector(const Operands& operands);   // DATA CFG WEIGHTS [IMAGE]

// The TEST net of a cfg, which puts out the detections that score above a threshold.
class YoloNet {
 public:
  // If `trained` is given, the net shares its parameters.
  YoloNet(NetDefinition definition, const darknet::DataFile& data, float threshold, const Net* trained = nullptr);

  detection::Detector& detector() { return *detector_; }
  int classes() const { return classes_; }
  const detection::ClassNames& names() const { return names_; }

 private:
  int classes_ = 0;
  detection::ClassNames names_;
  std::optional<detection::Detector> detector_;
};

double MeanAveragePrecision(YoloNet& yolo, const std::vector<darknet::LabelledImage>& images);

// Prints each class's average precision and their mean in Darknet's words, and returns the mean.
double PrintScores(YoloNet& yolo, const std::vector<darknet::LabelledImage>& images);

}  // namespace framework::tools
