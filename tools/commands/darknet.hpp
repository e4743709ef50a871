// The parts of `caffe darknet`, which takes the command lines of Darknet's own program.
#pragma once

#include <gflags/gflags.h>

#include <filesystem>
#include <string>

#include "framework/families/darknet/yolo_detector.hpp"
#include "tools/cli/command.hpp"

DECLARE_double(thresh);
DECLARE_double(iou_thresh);
DECLARE_int32(points);

namespace framework::tools {

// The operands of each are those after its name, and there are as many as it needs.
void TrainDarknetDetector(const Operands& operands);  // DATA CFG [WEIGHTS]
void ScoreDarknetDetector(const Operands& operands);  // DATA CFG WEIGHTS
void TestDarknetDetector(const Operands& operands);   // DATA CFG WEIGHTS [IMAGE]

// The TEST net of a cfg, which puts out the detections that score above a threshold.
class YoloNet {
 public:
  // It uses the parameters of `trained`, if there is one.
  YoloNet(NetDefinition definition, const darknet::DataFile& data, float threshold, const Net* trained = nullptr);

  Net& net() const { return *net_; }
  int classes() const { return heads_.classes; }
  const detection::ClassNames& names() const { return names_; }
  detection::Detector MakeDetector() const;

 private:
  darknet::Heads heads_;
  detection::ClassNames names_;
  std::unique_ptr<Net> net_;
};

// Prints each class's average precision and their mean in Darknet's words, and returns the mean.
double PrintScores(const YoloNet& yolo, const std::vector<darknet::LabelledImage>& images);

}  // namespace framework::tools
