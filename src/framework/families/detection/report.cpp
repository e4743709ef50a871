#include "framework/families/detection/report.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <iomanip>
#include <vector>

#include "framework/error.hpp"
#include "framework/io/image/drawing.hpp"
#include "framework/io/json.hpp"

namespace framework::detection {
namespace {

// Light enough for black text, and far apart for neighbouring labels.
Bgr ColourOf(int label) {
  constexpr std::array<Bgr, 10> kColours = {{{255, 200, 60},
                                             {70, 230, 90},
                                             {40, 215, 255},
                                             {255, 130, 240},
                                             {90, 110, 255},
                                             {230, 240, 80},
                                             {50, 160, 255},
                                             {255, 160, 170},
                                             {100, 255, 210},
                                             {215, 215, 215}}};
  return kColours[static_cast<unsigned>(label) % kColours.size()];
}

Region PixelsOf(const Box& box, const Image& image) {
  const Box inside = Clamped(box, static_cast<float>(image.width), static_cast<float>(image.height));
  const auto round = [](float value) { return static_cast<int>(std::lround(value)); };
  return {.top = round(inside.y1),
          .left = round(inside.x1),
          .height = std::max(round(inside.y2) - round(inside.y1), 1),
          .width = std::max(round(inside.x2) - round(inside.x1), 1)};
}

// Above the box if there is room, else inside it.
void DrawTag(const std::string& text, const Region& box, Bgr colour, int zoom, Image& image) {
  Region tag = TextSize(text, zoom);
  tag.height += 2 * zoom;
  tag.width += 2 * zoom;
  tag.top = box.top >= tag.height ? box.top - tag.height : box.top;
  tag.left = std::max(std::min(box.left, image.width - tag.width), 0);
  FillRegion(tag, colour, image);
  DrawText(text, tag.top + zoom, tag.left + zoom, zoom, {0, 0, 0}, image);
}

}  // namespace

std::string JsonLine(std::string_view image, const Detection& detection, const ClassNames& names) {
  const Box& box = detection.box;
  return Text(R"({"picture": )", JsonString(image), R"(, "label": )", detection.label, R"(, "name": )",
              JsonString(NameOf(detection.label, names)), R"(, "score": )", detection.score, R"(, "box": [)",
              std::fixed, std::setprecision(2), box.x1, ", ", box.y1, ", ", box.x2, ", ", box.y2, "]}");
}

void DrawDetections(std::span<const Detection> detections, const ClassNames& names, Image& image) {
  std::vector<Detection> rising(detections.begin(), detections.end());
  std::ranges::sort(rising, {}, &Detection::score);
  const int zoom = 1 + std::min(image.height, image.width) / 600;
  for (const Detection& detection : rising) {
    OutlineRegion(PixelsOf(detection.box, image), 2 * zoom, ColourOf(detection.label), image);
  }
  for (const Detection& detection : rising) {
    DrawTag(Text(NameOf(detection.label, names), ' ', std::fixed, std::setprecision(2), detection.score),
            PixelsOf(detection.box, image), ColourOf(detection.label), zoom, image);
  }
}

}  // namespace framework::detection
