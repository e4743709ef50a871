// Runs a net that puts out rows of detections on pictures, one at a time.
#pragma once

#include <functional>
#include <vector>

#include "framework/detection/detection.hpp"
#include "framework/io/image/image.hpp"
#include "framework/net.hpp"

namespace framework {

// Writes a BGR picture into a net's input of one item, which it may reshape. Returns where the picture lies in the
// input: all of it, unless it was padded.
using PictureFeeder = std::function<Box(const Image& picture, Blob& input)>;

// What Caffe's detectors expect: the picture stretched to the input's size, as (pixel - mean) * scale. An input of one
// channel gets it in grey.
struct Preprocessing {
  std::vector<float> mean;  // In the order of the input's channels: one for each, one for all, or none.
  float scale = 1;
  bool rgb = false;  // Rather than BGR.
  int height = 0;    // In place of the input's own size, unless both are 0.
  int width = 0;
};
PictureFeeder Stretching(Preprocessing preprocessing);

class Detector {
 public:
  // Throws unless the net has one input of 1 or 3 channels, one output of detections, and finite weights.
  Detector(Net& net, PictureFeeder feeder);

  // Those that score `threshold` or more, best first. Boxes are in pixels, and cut to the picture.
  std::vector<Detection> Detect(const Image& picture, float threshold);
  // All of them, in the net's order. Boxes are in fractions of the picture, and may leave it.
  std::vector<Detection> DetectAll(const Image& picture);

 private:
  Net& net_;
  PictureFeeder feeder_;
  int input_;  // Blobs' ids.
  int output_;
};

}  // namespace framework
