// Reads the text files of MultiLabelImageData: a list of images with several labels each, and each image's boxes.
#pragma once

#include <cstdint>
#include <filesystem>
#include <vector>

#include "framework/io/image_list.hpp"

namespace framework::situation {

struct LabelList {
  std::vector<ListedImage> images;
  std::vector<float> numbers;  // A row for each image.
};

// A line is a name and then `width` whole numbers. Throws if any line is not, or if there is none.
LabelList ReadLabelList(const std::filesystem::path& list, std::int64_t width);

struct PixelBox {
  float x1;
  float y1;
  float x2;
  float y2;
};

// Reads up to `max_boxes` boxes, truncated to whole pixels. After a header, a line is `anything,x1,y1,x2,y2`, and any
// further fields are ignored.
std::vector<PixelBox> ReadBoxFile(const std::filesystem::path& file, std::int64_t max_boxes);

}  // namespace framework::situation
