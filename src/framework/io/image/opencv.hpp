// The bridge between Image and OpenCV. OpenCV's headers are slow to compile, so only .cpp files include this one.
#pragma once

#include <functional>
#include <opencv2/core.hpp>
#include <opencv2/imgproc.hpp>
#include <span>

#include "framework/image.hpp"

namespace framework {

// These are the values of cv::flip's last argument.
inline constexpr int kFlipUpDown = 0;
inline constexpr int kFlipLeftRight = 1;
inline constexpr int kFlipBothWays = -1;

// Runs code that calls OpenCV, and turns a cv::Exception into an Error or std::bad_alloc. The first call switches
// OpenCV's thread pool off, because the data pipeline already has a thread for each core.
void RunOpenCv(const std::function<void()>& calls);

// Returns a matrix that shares the image's pixels. As an output of OpenCV, the image must have its final shape already.
cv::Mat AsMat(const Image& image);

inline cv::Rect AsRect(const Region& region) { return {region.left, region.top, region.width, region.height}; }

// `colour` has one value for each channel, one value for all channels, or none for black.
cv::Scalar AsScalar(std::span<const float> colour);

}  // namespace framework
