#include "tools/commands/darknet/yolo_net.hpp"

#include <cmath>
#include <sstream>
#include <utility>

#include "tools/cli/device_choice.hpp"
#include "tools/cli/flags.hpp"
#include "tools/commands/darknet/flags.hpp"

namespace framework::tools {
namespace {

std::set<int> SkippedClasses(int classes) {
  std::set<int> skipped;
  for (const std::string& item : SplitAtCommas(FLAGS_skipclasses)) {
    std::istringstream numbers(item);
    int first = -1;
    numbers >> first;
    int last = first;
    if (!numbers.eof() && numbers.peek() == '-') numbers.ignore() >> last;
    if (numbers.fail() || !numbers.eof() || first < 0 || last < first || last >= classes) {
      throw Error(
          Text("-skipclasses has \"", item, "\"; use numbers from 0 to ", classes - 1, ", or ranges such as 0-2"));
    }
    for (int label = first; label <= last; ++label) skipped.insert(label);
  }
  return skipped;
}

}  // namespace

YoloNet::YoloNet(NetDefinition definition, const darknet::DataFile& data, float threshold, const Net* trained) {
  const std::optional<int> classes = darknet::CountClasses(definition);
  if (!classes) throw Error(definition.origin.AtLine(0), "has no [yolo] or [region] section, so it is no detector");
  classes_ = *classes;
  labels_ = data.ReadNames(classes_);
  skipped_ = SkippedClasses(classes_);
  darknet::AddDetectionOutput(definition, threshold, static_cast<float>(FLAGS_nms));
  detection::DetectorOptions options{.preprocessing = {.letter_box = FLAGS_letter_box},
                                     .least_score = threshold,
                                     .net = NetOptionsFromFlags(caffe::TEST)};
  options.net.share_parameters_with = trained;
  if (trained != nullptr) options.net.plan.precision = trained->plan_options().precision;
  detector_.emplace(std::move(definition), options);
}

YoloNet YoloNet::Load(const Operands& operands, const darknet::DataFile& data, float threshold) {
  ChooseDevice();
  YoloNet yolo(ReadNet(operands[1]), data, threshold);
  yolo.detector().LoadWeights(operands[2]);
  yolo.detector().net()->RequireWeights();
  return yolo;
}

std::vector<detection::Detection> YoloNet::Detect(const Image& image) {
  std::vector<detection::Detection> found = detector_->DetectAll(image);
  std::erase_if(found, [this](const detection::Detection& detection) {
    return !std::isfinite(detection.box.area()) || skipped_.contains(detection.label);
  });
  return found;
}

}  // namespace framework::tools
