#include "framework/families/detection/report.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <iomanip>
#include <vector>

#include "framework/error.hpp"
#include "framework/io/image/opencv.hpp"
#include "framework/io/json.hpp"

namespace framework::detection {
namespace {

// The colours are light enough for black text, and those of neighbouring labels are far apart.
cv::Scalar ColourOf(int label) {
  constexpr std::array<std::array<float, 3>, 10> kColours = {{{255, 200, 60},
                                                              {70, 230, 90},
                                                              {40, 215, 255},
                                                              {255, 130, 240},
                                                              {90, 110, 255},
                                                              {230, 240, 80},
                                                              {50, 160, 255},
                                                              {255, 160, 170},
                                                              {100, 255, 210},
                                                              {215, 215, 215}}};
  return AsScalar(kColours[static_cast<unsigned>(label) % kColours.size()]);
}

cv::Rect PixelsOf(const Box& box, const cv::Mat& pixels) {
  const Box inside = Clamped(box, static_cast<float>(pixels.cols), static_cast<float>(pixels.rows));
  const cv::Point corner(cvRound(inside.x1), cvRound(inside.y1));
  return {corner.x, corner.y, std::max(cvRound(inside.x2) - corner.x, 1), std::max(cvRound(inside.y2) - corner.y, 1)};
}

std::string CaptionOf(const Detection& detection, const ClassNames& names) {
  constexpr std::size_t kMaxNameBytes = 200;
  return Text(NameOf(detection.label, names).substr(0, kMaxNameBytes), ' ', std::fixed, std::setprecision(2),
              detection.score);
}

// Draws the caption above the box if there is room, and otherwise inside it.
void DrawCaption(const std::string& text, const cv::Rect& box, const cv::Scalar& colour, int zoom, cv::Mat& pixels) {
  constexpr int kFont = cv::FONT_HERSHEY_SIMPLEX;
  const double font_scale = 0.4 * zoom;
  int descent = 0;
  const cv::Size letters = cv::getTextSize(text, kFont, font_scale, zoom, &descent);
  cv::Rect caption(0, 0, letters.width + 2 * zoom, letters.height + descent + zoom);
  caption.y = box.y >= caption.height ? box.y - caption.height : box.y;
  caption.x = std::max(std::min(box.x, pixels.cols - caption.width), 0);
  cv::rectangle(pixels, caption, colour, cv::FILLED);
  cv::putText(pixels, text, caption.tl() + cv::Point(zoom, letters.height + zoom), kFont, font_scale,
              cv::Scalar::all(0), zoom, cv::LINE_AA);
}

}  // namespace

std::string JsonLine(std::string_view image, const Detection& detection, const ClassNames& names, int frame) {
  const Box& box = detection.box;
  const auto pixels = [](float value) { return RoundToDecimals(value, 2); };
  Json line = {{"picture", image},
               {"label", detection.label},
               {"name", NameOf(detection.label, names)},
               {"score", RoundToSignificantDigits(detection.score, 6)},
               {"box", {pixels(box.x1), pixels(box.y1), pixels(box.x2), pixels(box.y2)}}};
  if (frame > 0) line["frame"] = frame;
  return Serialize(line);
}

void DrawDetections(std::span<const Detection> detections, const ClassNames& names, Image& image) {
  std::vector<Detection> by_score(detections.begin(), detections.end());
  std::ranges::sort(by_score, {}, &Detection::score);
  const int zoom = 1 + std::min(image.height, image.width) / 600;
  RunOpenCv([&] {
    cv::Mat pixels = AsMat(image);
    for (const Detection& detection : by_score) {
      cv::rectangle(pixels, PixelsOf(detection.box, pixels), ColourOf(detection.label), 2 * zoom);
    }
    for (const Detection& detection : by_score) {
      DrawCaption(CaptionOf(detection, names), PixelsOf(detection.box, pixels), ColourOf(detection.label), zoom,
                  pixels);
    }
  });
}

}  // namespace framework::detection
