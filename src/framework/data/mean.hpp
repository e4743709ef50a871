// What transform_param subtracts from every image.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "caffe.pb.h"
#include "framework/error.hpp"

namespace framework {

struct Mean {
  // An image of (channels, height, width). Or, where the last two are 0, one value a channel or one for all.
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

// From mean_file or mean_value. `origin` is that of `param`.
Mean ReadMean(const caffe::TransformationParameter& param, const Origin& origin);

}  // namespace framework
