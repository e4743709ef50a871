// Reads the JSON annotation file of one image, in the form into which SSD's scripts split COCO:
//
//   {"image": {"width": 640, "height": 480}, "annotation": [{"category_id": 3, "bbox": [x, y, w, h], "iscrowd": 0}]}
#pragma once

#include <filesystem>

#include "framework/families/detection/data/annotation_files.hpp"

namespace framework::detection {

Annotations ReadCocoJson(const std::filesystem::path& file);

}  // namespace framework::detection
