#include "framework/detector.hpp"

#include <glog/logging.h>

#include <algorithm>
#include <cmath>
#include <tuple>
#include <utility>

#include "framework/core/buffer.hpp"
#include "framework/core/units.hpp"
#include "framework/families/detection/adapters.hpp"
#include "framework/families/detection/detection.hpp"
#include "framework/io/image/resize.hpp"
#include "framework/io/model_files.hpp"
#include "framework/net/internals.hpp"

namespace framework::detection {
namespace {

bool IsFinite(float value) { return std::isfinite(value); }

Origin FileOf(const Net& net) { return net.layers().front()->origin().AtLine(0); }

std::string Listed(const Net& net, const std::vector<int>& ids) {
  std::string list;
  for (const int id : ids) {
    list += Text(list.empty() ? "" : ", ", '"', net.blob_names()[id], "\" (", ToString(net.blobs()[id]->shape()), ')');
  }
  return list.empty() ? "none" : list;
}

int FindOutput(const Net& net) {
  std::vector<int> found = net.output_ids();
  std::erase_if(found, [&](int id) {
    const Shape& shape = net.blobs()[id]->shape();
    return shape.size() != 4 || shape[0] != 1 || shape[1] != 1 || shape[3] != kDetectionColumns;
  });
  if (found.size() == 1) return found[0];
  throw Error(FileOf(net), Text("detecting needs one output of 1 x 1 x N x 7, but the net has ",
                                Listed(net, net.output_ids()), "; use a deploy net that ends in DetectionOutput"));
}

int FindInput(const Net& net) {
  if (net.input_ids().size() == 1) {
    const Blob& input = *net.blobs()[net.input_ids()[0]];
    if (input.num_axes() == 4 && (input.channels() == 1 || input.channels() == 3)) return net.input_ids()[0];
  }
  throw Error(FileOf(net), Text("detecting needs one input of images with 1 or 3 channels, but the net has ",
                                Listed(net, net.input_ids()), "; use a deploy net"));
}

// Such weights give NaN scores, which pass no threshold, so every image would seem to be empty.
void RequireFiniteWeights(const Net& net) {
  for (const auto& layer : net.layers()) {
    for (const auto& blob : layer->blobs()) {
      if (!std::ranges::all_of(blob->values(), IsFinite))
        layer->Fail("its weights are not finite; use an earlier snapshot");
    }
  }
}

void FeedResized(const Preprocessing& preprocessing, const Image& image, Blob& input) {
  const int channels = static_cast<int>(input.channels());
  for (const auto& [name, values] : {std::pair{"mean", &preprocessing.mean}, {"deviation", &preprocessing.deviation}}) {
    if (values->size() <= 1 || std::ssize(*values) == channels) continue;
    throw Error(Text("the ", name, " has ", values->size(), " values, but the net's input has ",
                     Plural(channels, "channel"), "; give one for each, or one for all"));
  }
  Image sized = image;
  ConvertChannels(channels == 1 ? Colour::kGrey : Colour::kBgr, sized);
  ResizeInPlace(sized, static_cast<int>(input.height()), static_cast<int>(input.width()));
  float* out = input.data_buffer()->OverwritePlain();
  for (int c = 0; c < channels; ++c) {
    const float mean = preprocessing.mean.empty() ? 0 : preprocessing.mean[c % preprocessing.mean.size()];
    const std::vector<float>& deviation = preprocessing.deviation;
    const float scale = preprocessing.scale.value_or(1) / (deviation.empty() ? 1 : deviation[c % deviation.size()]);
    for (std::size_t i = preprocessing.rgb ? channels - 1 - c : c; i < sized.values.size(); i += channels) {
      *out++ = (static_cast<float>(sized.values[i]) - mean) * scale;
    }
  }
}

void Check(const Preprocessing& preprocessing) {
  constexpr int kMaxSide = 1 << 14;
  const auto [shorter, longer] = std::minmax(preprocessing.height, preprocessing.width);
  if (shorter < 0 || (shorter == 0 && longer > 0) || longer > kMaxSide) {
    throw Error(Text("the input's height is to be ", preprocessing.height, " and its width ", preprocessing.width,
                     "; give both, from 1 to ", kMaxSide, ", or neither"));
  }
  if (!IsFinite(preprocessing.scale.value_or(1)) || !std::ranges::all_of(preprocessing.mean, IsFinite)) {
    throw Error("the mean or the scale is not finite; use ordinary numbers");
  }
  for (const float value : preprocessing.deviation) {
    if (!(IsFinite(value) && value > 0)) throw Error(Text("a deviation is ", value, "; use a number above 0"));
  }
}

// Returns the options with what their preprocessing file adds to them.
DetectorOptions Completed(DetectorOptions options) {
  if (options.preprocessing_file.empty()) return options;
  caffe::TransformationParameter file;
  const Origin origin = ReadPreprocessing(options.preprocessing_file, file);
  const caffe::ResizeParameter& size = file.resize_param();
  if (file.has_mean_file() || file.crop_size() + file.crop_h() + file.crop_w() > 0 ||
      size.resize_mode() != caffe::ResizeParameter::WARP) {
    throw Error(origin,
                "a detector stretches each whole image, and subtracts a mean_value; remove the crop, the resize_mode "
                "or the mean_file");
  }
  Preprocessing& given = options.preprocessing;
  if (!given.scale && file.has_scale()) {
    given.scale = file.scale();
  }
  if (given.mean.empty()) given.mean.assign(file.mean_value().begin(), file.mean_value().end());
  if (given.deviation.empty()) given.deviation.assign(file.std_value().begin(), file.std_value().end());
  given.rgb |= file.rgb();
  if (given.height == 0 && given.width == 0)
    std::tie(given.height, given.width) = std::pair(size.height(), size.width());
  return options;
}

}  // namespace

ImageFeeder AdaptAsItIs(NetDefinition& /*net*/, const DetectorOptions& options) {
  if (options.preprocessing.letter_box) throw Error("only a YOLO can take letterboxed images; leave letter_box off");
  return [](const Image& image, const Preprocessing& preprocessing, Blob& input) {
    FeedResized(preprocessing, image, input);
    return kWholeImage;
  };
}

Detector::Detector(NetDefinition definition, const DetectorOptions& options)
    : has_preprocessing_file_(!options.preprocessing_file.empty()) {
  const DetectorOptions completed = Completed(options);
  preprocessing_ = completed.preprocessing;
  Check(preprocessing_);
  for (const Adapter adapt : Adapters()) {
    if (!feeder_) feeder_ = adapt(definition, completed);
  }
  NetOptions net_options = options.net;
  net_options.phase = caffe::TEST;
  net_options.plan.forward_only = true;
  net_ = std::make_shared<Net>(std::move(definition), net_options);
  input_id_ = FindInput(*net_);
  output_id_ = FindOutput(*net_);
  if (preprocessing_.height > 0) {
    Blob& input = *net_->blobs()[input_id_];
    input.Reshape({1, input.channels(), preprocessing_.height, preprocessing_.width});
  }
}

Detector::Detector(const std::filesystem::path& model, const std::filesystem::path& weights,
                   const DetectorOptions& options)
    : Detector(ReadNet(model), options) {
  LoadWeights(weights);
  net_->RequireWeights();
}

WeightsReport Detector::LoadWeights(const std::filesystem::path& file) {
  WeightsReport report = net_->LoadWeights(file);
  RequireFiniteWeights(*net_);
  if (report.transform && !has_preprocessing_file_) AdoptPreprocessing(*report.transform, file);
  has_unchecked_weights_ = true;
  return report;
}

void Detector::AdoptPreprocessing(const caffe::TransformationParameter& recorded,
                                  const std::filesystem::path& weights) {
  if (preprocessing_.mean.empty() && recorded.has_mean_file()) {
    throw Error(Origin(weights.string()), Text("was trained with the mean file \"", recorded.mean_file(),
                                               "\"; give the mean of each of its channels, as with --mean"));
  }
  if (preprocessing_.mean.empty() && !recorded.mean_value().empty()) {
    preprocessing_.mean.assign(recorded.mean_value().begin(), recorded.mean_value().end());
    std::string values;
    for (const float value : preprocessing_.mean) values += Text(values.empty() ? "" : ",", value);
    LOG(INFO) << "Using the mean that the weights were trained with: " << values;
  }
  if (preprocessing_.deviation.empty() && !preprocessing_.scale) {
    preprocessing_.deviation.assign(recorded.std_value().begin(), recorded.std_value().end());
  }
  if (recorded.rgb()) preprocessing_.rgb = true;
  if (!preprocessing_.scale && recorded.has_scale()) {
    preprocessing_.scale = recorded.scale();
    LOG(INFO) << "Using the scale that the weights were trained with: " << recorded.scale();
  }
  Check(preprocessing_);
}

int Detector::num_classes() const {
  const Layer& last = *net_->layers()[GraphOf(*net_).values[GraphOf(*net_).last_writes[output_id_]].producer];
  return static_cast<int>(last.param().detection_output_param().num_classes());
}

std::vector<Detection> Detector::DetectAll(const Image& image) {
  if (has_unchecked_weights_) net_->RequireWeights();
  has_unchecked_weights_ = false;
  Blob& input = *net_->blobs()[input_id_];
  if (input.count(1) == 0)
    throw Error(FileOf(*net_), Text("its input is ", ToString(input.shape()), "; give it a size"));
  input.Reshape({1, input.channels(), input.height(), input.width()});
  const Box window = feeder_(image, preprocessing_, input);
  net_->Forward();
  std::vector<Detection> detections = ReadDetections(*net_->blobs()[output_id_]);
  for (Detection& detection : detections) {
    const Box& box = detection.box;
    if (!IsFinite(detection.score) || std::isunordered(box.x1, box.y1) || std::isunordered(box.x2, box.y2)) {
      throw Error(FileOf(*net_), "a detection is not finite; check the weights, the mean and the scale");
    }
    detection.box = RelativeTo(box, window);
  }
  return detections;
}

std::vector<Detection> Detector::Detect(const Image& image, float threshold) {
  if (std::isnan(threshold)) throw Error("the threshold is NaN; use a score from 0 to 1");
  std::vector<Detection> detections = DetectAll(image);
  std::erase_if(detections, [&](const Detection& detection) { return detection.score < threshold; });
  for (Detection& detection : detections) {
    detection.box = Scaled(Clamped(detection.box), static_cast<float>(image.width), static_cast<float>(image.height));
  }
  std::ranges::sort(detections, {},
                    [](const Detection& d) { return std::tuple(-d.score, d.label, d.box.y1, d.box.x1); });
  return detections;
}

}  // namespace framework::detection
