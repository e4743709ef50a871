// Presents detections as JSON, and as boxes drawn on the image. All boxes here are in pixels.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "framework/families/detection/detection.hpp"
#include "framework/families/detection/label_map.hpp"
#include "framework/image.hpp"

namespace framework::detection {

// Returns one line of JSON, without the line end. A class that has no name gets its number as the name. A video's
// frames count from 1, and add the key "frame".
//
//   {"picture":"a.jpg","label":2,"name":"WBC","score":0.9871,"box":[260.12,177.0,491.5,376.25]}
std::string JsonLine(std::string_view image, const Detection& detection, const ClassNames& names, int frame = 0);

// Outlines each box on a BGR image in its class's colour, with its name and score. Higher scores are drawn on top.
void DrawDetections(std::span<const Detection> detections, const ClassNames& names, Image& image);

}  // namespace framework::detection
