#include "framework/families/darknet/yolo_detector.hpp"

#include <algorithm>
#include <cmath>
#include <future>
#include <ranges>

#include "framework/core/buffer.hpp"

namespace framework::darknet {
namespace {

constexpr float kNmsThreshold = 0.45F;

caffe::LayerParameter& AddLayer(NetDefinition& net, const char* type, const std::string& name) {
  caffe::LayerParameter& layer = *net.param.add_layer();
  layer.set_name(name);
  layer.set_type(type);
  layer.add_include()->set_phase(caffe::TEST);
  layer.add_top(name);
  return layer;
}

// The two source pixels between which an output pixel lies, along one axis. Darknet aligns the images' corner pixels,
// which cv::resize cannot do.
struct Tap {
  Tap(int index, int old_size, int new_size) {
    const double place = new_size > 1 ? static_cast<double>(index) * (old_size - 1) / (new_size - 1) : 0;
    near = static_cast<int>(place);
    far = std::min(near + 1, old_size - 1);
    fraction = static_cast<float>(place - near);
  }

  float Between(float at_near, float at_far) const { return at_near + fraction * (at_far - at_near); }

  int near;
  int far;
  float fraction;
};

void ResizeAligningCorners(const Image& image, const Region& region, Blob& input) {
  float* planes = input.data_buffer()->OverwritePlain();
  std::fill_n(planes, input.count(), 0.5F);
  std::vector<Tap> columns;
  columns.reserve(region.width);
  for (int x = 0; x < region.width; ++x) columns.emplace_back(x, image.width, region.width);
  const std::int64_t channels = image.channels;
  for (int y = 0; y < region.height; ++y) {
    const Tap row(y, image.height, region.height);
    for (int c = 0; c < channels; ++c) {
      const std::uint8_t* upper = image.row(row.near) + (channels - 1 - c);
      const std::uint8_t* lower = image.row(row.far) + (channels - 1 - c);
      float* out = planes + (c * input.height() + region.top + y) * input.width() + region.left;
      for (const Tap& column : columns) {
        const auto along = [&](const std::uint8_t* line) {
          return column.Between(line[column.near * channels], line[column.far * channels]);
        };
        *out++ = row.Between(along(upper), along(lower)) / 255;
      }
    }
  }
}

detection::Box Feed(const Image& image, bool letter_box, Blob& input) {
  const std::int64_t full_height = input.height();
  const std::int64_t full_width = input.width();
  std::int64_t height = full_height;
  std::int64_t width = full_width;
  if (letter_box && full_width * image.height < full_height * image.width) {
    height = std::max<std::int64_t>(image.height * full_width / image.width, 1);
  } else if (letter_box) {
    width = std::max<std::int64_t>(image.width * full_height / image.height, 1);
  }
  Image grey;
  if (input.channels() == 1) ConvertChannels(Colour::kGrey, grey = image);
  ResizeAligningCorners(input.channels() == 1 ? grey : image,
                        {static_cast<int>((full_height - height) / 2), static_cast<int>((full_width - width) / 2),
                         static_cast<int>(height), static_cast<int>(width)},
                        input);
  // Darknet maps boxes back as if the image were centred exactly, where it may be half a pixel off.
  return detection::Box::Around(0.5F, 0.5F, static_cast<float>(width) / static_cast<float>(full_width),
                                static_cast<float>(height) / static_cast<float>(full_height));
}

bool IsHead(const caffe::LayerParameter& layer) {
  return (layer.type() == "Region" || layer.type() == "Yolo") && !layer.top().empty();
}

const caffe::YoloDetectionParameter& DetectionFieldsOf(const caffe::LayerParameter& head) {
  return head.type() == "Region" ? head.region_param().detection() : head.yolo_param().detection();
}

}  // namespace

std::optional<int> CountClasses(const NetDefinition& net) {
  for (const caffe::LayerParameter& layer : net.param.layer() | std::views::reverse) {
    if (!IsHead(layer)) continue;
    const auto classes = layer.type() == "Region" ? layer.region_param().classes() : layer.yolo_param().classes();
    return static_cast<int>(classes);
  }
  return std::nullopt;
}

void AddDetectionOutput(NetDefinition& net, float threshold) {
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
    caffe::LayerParameter& boxes = AddLayer(net, "YoloBoxes", head.name() + "/boxes");
    boxes.add_top(head.name() + "/scores");
    boxes.add_bottom(head.top(0));
    if (head.type() == "Region") {
      *boxes.mutable_region_param() = head.region_param();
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
  output.mutable_detection_output_param()->mutable_nms_param()->set_nms_threshold(kNmsThreshold);
}

detection::ImageFeeder AdaptYolo(NetDefinition& net, const detection::DetectorOptions& options) {
  AddDetectionOutput(net, options.least_score);
  const auto output = std::ranges::find(net.param.layer(), "YoloDetectionOutput", &caffe::LayerParameter::type);
  if (output == net.param.layer().end()) return nullptr;
  const detection::Preprocessing& steps = options.preprocessing;
  if (steps.scale.value_or(1) != 1 || std::ranges::any_of(steps.mean, [](float mean) { return mean != 0; })) {
    throw Error("a YOLO net takes RGB from 0 to 1, and gets that by itself; leave out the mean and the scale");
  }
  const bool letter_box = steps.letter_box || output->yolo_param().detection().letter_box();
  return [letter_box](const Image& image, const detection::Preprocessing& /*steps*/, Blob& input) {
    return Feed(image, letter_box, input);
  };
}

std::vector<ClassResult> Evaluate(detection::Detector& detector, const std::vector<LabelledImage>& images, int classes,
                                  float min_iou, float threshold_for_counting) {
  const auto read_ahead = [&](std::size_t index) {
    return std::async(std::launch::async, [&images, index] {
      Image next;
      if (index < images.size()) images[index].Read(Colour::kBgr, next);
      return next;
    });
  };
  std::vector<ClassResult> results(classes);
  std::future<Image> next = read_ahead(0);
  for (std::size_t i = 0; i < images.size(); ++i) {
    const Image image = next.get();
    next = read_ahead(i + 1);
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
      result.curve.Add(detections[j].score, matches[j]);
      if (detections[j].score <= threshold_for_counting) continue;
      ++(matches[j] == detection::Match::kTruePositive ? result.true_positives : result.false_positives);
    }
  }
  return results;
}

}  // namespace framework::darknet
