#include "framework/families/darknet/chart.hpp"

#include <algorithm>
#include <iomanip>

#include "framework/error.hpp"
#include "framework/io/image/opencv.hpp"
#include "framework/io/image/resize.hpp"

namespace framework::darknet {
namespace {

constexpr int kSide = 1000;
constexpr int kMargin = 60;
constexpr int kPlotSide = kSide - 2 * kMargin;

const cv::Scalar kBlack(0, 0, 0);
const cv::Scalar kWhite(255, 255, 255);
const cv::Scalar kGrey(220, 220, 220);
const cv::Scalar kBlue(220, 80, 0);
const cv::Scalar kRed(0, 0, 220);

// Both coordinates are shares of their axis.
cv::Point PointAt(double across, double up) {
  return {kMargin + cvRound(kPlotSide * std::clamp(across, 0., 1.)),
          kSide - kMargin - cvRound(kPlotSide * std::clamp(up, 0., 1.))};
}

double Share(std::int64_t part, std::int64_t whole) { return static_cast<double>(part) / static_cast<double>(whole); }

void Write(const cv::Mat& pixels, const std::string& text, cv::Point start, const cv::Scalar& colour) {
  cv::putText(pixels, text, start, cv::FONT_HERSHEY_SIMPLEX, 0.5, colour, 1, cv::LINE_AA);
}

}  // namespace

Chart::Chart(std::int64_t iterations, float max_loss, std::optional<Image> earlier)
    : iterations_(iterations), max_loss_(max_loss) {
  if (!earlier) {
    DrawAxes();
    return;
  }
  image_ = std::move(*earlier);
  ResizeInPlace(image_, kSide, kSide);
}

void Chart::DrawAxes() {
  constexpr int kSteps = 10;
  image_.Reshape(3, kSide, kSide);
  RunOpenCv([&] {
    cv::Mat pixels = AsMat(image_);
    pixels = kWhite;
    for (int step = 0; step <= kSteps; ++step) {
      const double share = Share(step, kSteps);
      cv::line(pixels, PointAt(share, 0), PointAt(share, 1), kGrey);
      cv::line(pixels, PointAt(0, share), PointAt(1, share), kGrey);
      Write(pixels, Text(iterations_ * step / kSteps), PointAt(share, 0) + cv::Point(-15, 20), kBlack);
      Write(pixels, Text(std::setprecision(3), share * max_loss_), PointAt(0, share) + cv::Point(-45, 5), kBlue);
      Write(pixels, Text(100 * step / kSteps, '%'), PointAt(1, share) + cv::Point(8, 5), kRed);
    }
    Write(pixels, "average loss", PointAt(0, 1) + cv::Point(-45, -25), kBlue);
    Write(pixels, "score", PointAt(1, 1) + cv::Point(5, -25), kRed);
  });
}

void Chart::AddLoss(std::int64_t iteration, float loss) {
  RunOpenCv([&] {
    cv::circle(AsMat(image_), PointAt(Share(iteration, iterations_), loss / max_loss_), 1, kBlue, cv::FILLED);
  });
}

void Chart::AddScore(std::int64_t iteration, double score) {
  constexpr int kCaptionWidth = 40;
  const std::pair<std::int64_t, double> last = last_score_.value_or(std::pair(iteration, score));
  last_score_.emplace(iteration, score);
  const cv::Point point = PointAt(Share(iteration, iterations_), score);
  RunOpenCv([&] {
    cv::line(AsMat(image_), PointAt(Share(last.first, iterations_), last.second), point, kRed, 2, cv::LINE_AA);
    if (point.x < last_caption_x_ + kCaptionWidth) return;
    last_caption_x_ = point.x;
    Write(AsMat(image_), Text(cvRound(100 * score), '%'), point + cv::Point(-30, -8), kRed);
  });
}

std::string Chart::EncodePng(const std::string& status) const {
  constexpr int kStatusHeight = 32;
  Image page = image_;
  RunOpenCv([&] {
    AsMat(page).rowRange(kSide - kStatusHeight, kSide) = kWhite;
    Write(AsMat(page), status, {kMargin, kSide - 12}, kBlack);
  });
  return EncodeImage(page, ImageFormat::kPng);
}

}  // namespace framework::darknet
