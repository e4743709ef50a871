// The mean that transform_param subtracts from every image, and the deviation that it then divides by.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "caffe.pb.h"
#include "framework/error.hpp"

namespace framework {

struct Mean {
  // The values are an image of (channels, height, width). If the height and width are 0, there is one value for each
  // channel, or one for all channels.
  std::vector<float> values = {0};
  int channels = 1;
  int height = 0;
  int width = 0;
  std::string file;
  std::vector<float> deviations = {1};  // One for each channel, or one for all.

  bool is_image() const { return width > 0; }
  float DeviationOf(int channel) const { return deviations[deviations.size() == 1 ? 0 : channel]; }
  float At(int channel, int row, int column) const {
    if (!is_image()) return values[channels == 1 ? 0 : channel];
    return values[(std::int64_t{channel} * height + row) * width + column];
  }
};

// Reads mean_file or mean_value, and std_value. `origin` says where `param` was written.
Mean ReadMean(const caffe::TransformationParameter& param, const Origin& origin);

}  // namespace framework
