// Showing detections: to programs as JSON, and to people as boxes on the picture. Boxes here are in pixels.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "framework/detection/detection.hpp"
#include "framework/io/image/image.hpp"
#include "framework/io/label_map.hpp"

namespace framework {

// {"picture": "a.jpg", "label": 2, "name": "WBC", "score": 0.9871, "box": [260.12, 177.00, 491.50, 376.25]}
// A class without a name goes by its number.
std::string JsonLine(std::string_view picture, const Detection& detection, const ClassNames& names);

// Outlines each box on a BGR picture in its class's colour, with a tag of its name and score. The best lie on top.
void DrawDetections(std::span<const Detection> detections, const ClassNames& names, Image& picture);

}  // namespace framework
