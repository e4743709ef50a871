// The mean that transform_param subtracts from every image.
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

  bool is_image() const { return width > 0; }
  float At(int channel, int row, int column) const {
    if (!is_image()) return values[channels == 1 ? 0 : channel];
    return values[(std::int64_t{channel} * height + row) * width + column];
  }
};

// Reads the mean from mean_file or mean_value. `origin` says where `param` was written.
Mean ReadMean(const caffe::TransformationParameter& param, const Origin& origin);

}  // namespace framework
