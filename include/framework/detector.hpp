// Finds objects in images, with a net that ends in DetectionOutput or with a YOLO.
#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "framework/box.hpp"
#include "framework/image.hpp"
#include "framework/net.hpp"

namespace framework::detection {

// The image is stretched to the input's size, and the net sees (pixel - mean) * scale of pixels from 0 to 255. An input
// of one channel gets the image in grey. A YOLO has a preprocessing of its own, and takes only the size from here.
// A mean or a scale that is left unset is taken from the weights file, if that records a transform_param.
struct Preprocessing {
  std::vector<float> mean;  // One value for each of the input's channels, or one for all.
  std::optional<float> scale;
  bool rgb = false;  // The net takes red first, rather than blue.
  int height = 0;    // These replace the input's own size, unless both are 0.
  int width = 0;
  bool letter_box = false;       // A YOLO's image keeps its proportions and is padded, even if its cfg does not say so.
  std::vector<float> deviation;  // The pixels are also divided by one value for each channel, or by one for all.
};

struct DetectorOptions {
  Preprocessing preprocessing;
  // A YOLO drops boxes that score no more than this before NMS. Another net has that threshold in its own file.
  float least_score = 0.005F;
  // Whatever these say, the net is built for forward passes in the TEST phase.
  NetOptions net;
  // A model's preprocessing.prototxt, which supplies what `preprocessing` leaves unset.
  std::filesystem::path preprocessing_file;
};

// It runs on CurrentDevice(), one image at a time.
class Detector {
 public:
  // Throws unless the net has one input of 1 or 3 channels, and one output of detections.
  explicit Detector(NetDefinition definition, const DetectorOptions& options = {});
  Detector(const std::filesystem::path& model, const std::filesystem::path& weights,
           const DetectorOptions& options = {});

  // Works like Net::LoadWeights, but also throws if a weight is not finite. Detecting is an error while the files have
  // left a layer without weights.
  WeightsReport LoadWeights(const std::filesystem::path& file);

  // Returns the detections in a BGR image that score `threshold` or more, best first. Their boxes are in pixels, and
  // cut to the image.
  std::vector<Detection> Detect(const Image& image, float threshold);
  // Returns every detection, in the net's order. The boxes are in fractions of the image, and may reach outside it.
  std::vector<Detection> DetectAll(const Image& image);

  int num_classes() const;  // The count includes any background class. It is 0 if the net does not say.
  const std::shared_ptr<Net>& net() const { return net_; }

 private:
  void AdoptPreprocessing(const caffe::TransformationParameter& recorded, const std::filesystem::path& weights);

  std::function<Box(const Image&, const Preprocessing&, Blob&)> feeder_;
  Preprocessing preprocessing_;
  bool has_preprocessing_file_;
  bool has_unchecked_weights_ = false;
  std::shared_ptr<Net> net_;
  int input_id_ = 0;
  int output_id_ = 0;
};

}  // namespace framework::detection
