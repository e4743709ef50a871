#include "framework/families/darknet/yolo_detector.hpp"

#include <algorithm>
#include <future>
#include <ranges>

#include "framework/families/darknet/preprocessing.hpp"

namespace framework::darknet {
namespace {

caffe::LayerParameter& AddLayer(NetDefinition& net, const char* type, const std::string& name) {
  caffe::LayerParameter& layer = *net.param.add_layer();
  layer.set_name(name);
  layer.set_type(type);
  layer.add_include()->set_phase(caffe::TEST);
  layer.add_top(name);
  return layer;
}

const caffe::YoloDetectionParameter& DetectionFieldsOf(const caffe::LayerParameter& head) {
  if (head.type() == "YoloV1") return head.yolo_v1_param().detection();
  return head.type() == "Region" ? head.region_param().detection() : head.yolo_param().detection();
}

}  // namespace

bool IsHead(const caffe::LayerParameter& layer) {
  return (layer.type() == "Region" || layer.type() == "Yolo" || layer.type() == "YoloV1") && !layer.top().empty();
}

std::optional<int> CountClasses(const NetDefinition& net) {
  for (const caffe::LayerParameter& layer : net.param.layer() | std::views::reverse) {
    if (!IsHead(layer)) continue;
    if (layer.type() == "YoloV1") return static_cast<int>(layer.yolo_v1_param().classes());
    const auto classes = layer.type() == "Region" ? layer.region_param().classes() : layer.yolo_param().classes();
    return static_cast<int>(classes);
  }
  return std::nullopt;
}

void AddDetectionOutput(NetDefinition& net, float threshold, float nms_threshold) {
  std::vector<caffe::LayerParameter> heads;
  std::string input;
  for (const caffe::LayerParameter& layer : net.param.layer()) {
    if (layer.type() == "YoloDetectionOutput") return;
    if (layer.top().empty()) continue;
    if (layer.type() == "Input") input = layer.top(0);
    if (IsHead(layer)) heads.push_back(layer);
  }
  if (heads.empty()) return;

  for (const caffe::LayerParameter& head : heads) {
    caffe::LayerParameter& boxes =
        AddLayer(net, head.type() == "YoloV1" ? "YoloV1Boxes" : "YoloBoxes", head.name() + "/boxes");
    boxes.add_top(head.name() + "/scores");
    boxes.add_bottom(head.top(0));
    if (head.type() == "Region") {
      *boxes.mutable_region_param() = head.region_param();
    } else if (head.type() == "YoloV1") {
      *boxes.mutable_yolo_v1_param() = head.yolo_v1_param();
    } else {
      *boxes.mutable_yolo_param() = head.yolo_param();
      boxes.add_bottom(input);
    }
  }
  for (const char* part : {"/boxes", "/scores"}) {
    caffe::LayerParameter& all = AddLayer(net, "Concat", Text("heads", part));
    for (const caffe::LayerParameter& head : heads) all.add_bottom(head.name() + part);
  }

  caffe::LayerParameter& output = AddLayer(net, "YoloDetectionOutput", "detections");
  output.add_bottom("heads/boxes");
  output.add_bottom("heads/scores");
  *output.mutable_yolo_param()->mutable_detection() = DetectionFieldsOf(heads.back());
  output.mutable_detection_output_param()->set_num_classes(CountClasses(net).value_or(0));
  output.mutable_detection_output_param()->set_confidence_threshold(threshold);
  output.mutable_detection_output_param()->mutable_nms_param()->set_nms_threshold(nms_threshold);
}

detection::ImageFeeder AdaptYolo(NetDefinition& net, const detection::DetectorOptions& options) {
  AddDetectionOutput(net, options.least_score);
  const auto output = std::ranges::find(net.param.layer(), "YoloDetectionOutput", &caffe::LayerParameter::type);
  if (output == net.param.layer().end()) return nullptr;
  const detection::Preprocessing& steps = options.preprocessing;
  if (steps.scale.value_or(1) != 1 || !steps.deviation.empty() ||
      std::ranges::any_of(steps.mean, [](float mean) { return mean != 0; })) {
    throw Error("a YOLO net takes RGB from 0 to 1, and gets that by itself; leave out the mean and the scale");
  }
  const bool letter_box = steps.letter_box || output->yolo_param().detection().letter_box();
  return [letter_box](const Image& image, const detection::Preprocessing& /*steps*/, Blob& input) {
    return FeedWhole(image, letter_box, input);
  };
}

void ClassResult::Add(const detection::Detection& found, detection::Match match, const LabelledImage& image,
                      float threshold) {
  ++detections;
  curve.Add(found.score, match);
  if (found.score <= threshold) return;
  if (match != detection::Match::kTruePositive) {
    ++false_positives;
    return;
  }
  ++true_positives;
  float best = 0;
  for (const auto& [label, box] : image.boxes)
    best = std::max(best, label == found.label ? detection::IoU(box, found.box) : 0);
  sum_of_ious += best;
}

void ForEachImage(const std::vector<LabelledImage>& images,
                  const std::function<void(std::size_t, const Image&)>& visit) {
  const auto read_ahead = [&](std::size_t index) {
    return std::async(std::launch::async, [&images, index] {
      Image next;
      if (index < images.size()) images[index].Read(Colour::kBgr, next);
      return next;
    });
  };
  std::future<Image> next = read_ahead(0);
  for (std::size_t i = 0; i < images.size(); ++i) {
    const Image image = next.get();
    next = read_ahead(i + 1);
    visit(i, image);
  }
}

std::vector<ClassResult> Evaluate(detection::Detector& detector, const std::vector<LabelledImage>& images, int classes,
                                  float min_iou, float threshold_for_counting) {
  std::vector<ClassResult> results(classes);
  ForEachImage(images, [&](std::size_t i, const Image& image) {
    std::vector<detection::GroundTruth> ground_truths;
    for (const LabelledBox& ground_truth : images[i].boxes) {
      ground_truths.push_back({.label = ground_truth.label, .box = ground_truth.box});
      results.at(ground_truth.label).curve.AddGroundTruth(1);
    }
    std::vector<detection::Detection> detections = detector.DetectAll(image);
    const std::vector<detection::Match> matches =
        detection::MatchDetections(detections, ground_truths, {.least_overlap = min_iou, .must_exceed = true});
    for (std::size_t j = 0; j < detections.size(); ++j) {
      const auto overlaps = [&](const LabelledBox& other) {
        return other.label == detections[j].label && detection::IoU(other.box, detections[j].box) > min_iou;
      };
      if (std::ranges::any_of(images[i].difficult, overlaps) && std::ranges::none_of(images[i].boxes, overlaps))
        continue;
      ClassResult& result = results.at(detections[j].label);
      result.Add(detections[j], matches[j], images[i], threshold_for_counting);
    }
  });
  return results;
}

}  // namespace framework::darknet
