#include <array>

#include "framework/families/darknet/yolo_detector.hpp"
#include "framework/families/detection/adapters.hpp"

namespace framework::detection {

std::span<const Adapter> Adapters() {
  static constexpr std::array kAdapters{darknet::AdaptYolo, AdaptAsItIs};
  return kAdapters;
}

}  // namespace framework::detection
