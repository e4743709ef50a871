#include "framework/io/image/opencv.hpp"

#include <mutex>
#include <new>

#include "framework/error.hpp"

namespace framework {

void RunOpenCv(const std::function<void()>& calls) {
  // The setting is global, so it waits until it is needed. A program that only runs nets keeps OpenCV's threads.
  static std::once_flag threads_off;
  try {
    std::call_once(threads_off, cv::setNumThreads, 0);
    calls();
  } catch (const cv::Exception& error) {
    if (error.code == cv::Error::StsNoMem) throw std::bad_alloc();
    throw Error(Text("cannot be processed by OpenCV's ", error.func, " (", error.err, "); check the image's size"));
  }
}

cv::Mat AsMat(const Image& image) {
  // cv::Mat has no read-only form.
  return {image.height, image.width, CV_8UC(image.channels), const_cast<std::uint8_t*>(image.values.data())};
}

cv::Scalar AsScalar(std::span<const float> colour) {
  if (colour.size() == 1) return cv::Scalar::all(colour.front());
  cv::Scalar scalar;
  for (int c = 0; c < cv::Scalar::channels && c < std::ssize(colour); ++c) scalar[c] = colour[c];
  return scalar;
}

}  // namespace framework
