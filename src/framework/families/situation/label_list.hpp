// The text files of MultiLabelImageData: a list of images with several labels each, and each image's boxes.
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

// Lines are a name and then `width` whole numbers. Others are skipped, with a warning. Throws if none is left.
LabelList ReadLabelList(const std::filesystem::path& list, std::int64_t width);

struct PixelBox {
  float x1;
  float y1;
  float x2;
  float y2;
};

// Up to `most` boxes, cut to whole pixels. After a header, lines are `anything,x1,y1,x2,y2`, perhaps with more fields.
std::vector<PixelBox> ReadBoxFile(const std::filesystem::path& file, std::int64_t most);

}  // namespace framework::situation
