// Runs a net that puts out rows of detections on images, one at a time.
#pragma once

#include <functional>
#include <vector>

#include "framework/families/detection/detection.hpp"
#include "framework/io/image/image.hpp"
#include "framework/net.hpp"

namespace framework::detection {

// Writes a BGR image into a net's input of one item, which it may reshape. Returns where the image lies in the
// input: all of it, unless it was padded.
using ImageFeeder = std::function<Box(const Image& image, Blob& input)>;

// What Caffe's detectors expect: the image stretched to the input's size, as (pixel - mean) * scale. An input of one
// channel gets it in grey.
struct Preprocessing {
  std::vector<float> mean;  // In the order of the input's channels: one for each, one for all, or none.
  float scale = 1;
  bool rgb = false;  // Rather than BGR.
  int height = 0;    // In place of the input's own size, unless both are 0.
  int width = 0;
};
ImageFeeder Stretching(Preprocessing preprocessing);

class Detector {
 public:
  // Throws unless the net has one input of 1 or 3 channels, one output of detections, and finite weights.
  Detector(Net& net, ImageFeeder feeder);

  // Those that score `threshold` or more, best first. Boxes are in pixels, and cut to the image.
  std::vector<Detection> Detect(const Image& image, float threshold);
  // All of them, in the net's order. Boxes are in fractions of the image, and may leave it.
  std::vector<Detection> DetectAll(const Image& image);

 private:
  Net& net_;
  ImageFeeder feeder_;
  int input_;  // Blobs' ids.
  int output_;
};

}  // namespace framework::detection
