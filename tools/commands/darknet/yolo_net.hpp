// The detector that Darknet's actions run, as their flags ask for it.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "framework/families/darknet/data/data_file.hpp"
#include "framework/families/darknet/yolo_detector.hpp"
#include "tools/cli/command.hpp"

namespace framework::tools {

// The TEST net of a cfg, which puts out the detections that score above a threshold.
class YoloNet {
 public:
  // If `trained` is given, the net shares its parameters.
  YoloNet(NetDefinition definition, const darknet::DataFile& data, float threshold, const Net* trained = nullptr);
  // Chooses the device, and loads the CFG and WEIGHTS that follow DATA in the operands.
  static YoloNet Load(const Operands& operands, const darknet::DataFile& data, float threshold);

  // Returns the detections in fractions of the image, which they may reach beyond. It leaves out -skipclasses.
  std::vector<detection::Detection> Detect(const Image& image);

  detection::Detector& detector() { return *detector_; }
  int classes() const { return classes_; }
  const detection::LabelMap& labels() const { return labels_; }
  std::string NameOf(int label) const { return detection::NameOf(label, labels_.names); }

 private:
  int classes_ = 0;
  detection::LabelMap labels_;
  std::set<int> skipped_;
  std::optional<detection::Detector> detector_;
};

// Returns the mean average precision. If it `prints`, it shows each class's figures and their mean in Darknet's words.
double MeanAveragePrecision(YoloNet& yolo, const std::vector<darknet::LabelledImage>& images, bool prints);

}  // namespace framework::tools
