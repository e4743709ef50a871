#include <array>

#include "framework/families/darknet/yolo_detector.hpp"
#include "framework/families/detection/adapters.hpp"
#include "framework/families/mxnet/ssd_nets.hpp"

namespace framework::detection {

std::span<const Adapter> Adapters() {
  static constexpr std::array kAdapters{darknet::AdaptYolo, mxnet::AdaptSsd, AdaptAsItIs};
  return kAdapters;
}

}  // namespace framework::detection
