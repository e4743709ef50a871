#include "framework/layers/forks/video/segment_crop.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <span>
#include <vector>

#include "framework/error.hpp"

namespace framework {
namespace {

ImageSize DrawSize(const caffe::TransformationParameter& fields, ImageSize frame, ImageSize target,
                   RandomStream& random) {
  static constexpr std::array kUsualRatios = {1.F, 0.875F, 0.75F, 0.66F};
  const auto& stated = fields.scale_ratios();
  const std::span<const float> ratios =
      stated.empty() ? std::span<const float>(kUsualRatios) : std::span(stated.data(), stated.size());
  const int shorter = std::min(frame.height, frame.width);
  const auto side = [&](int index, int wanted) {
    const int size = std::max(static_cast<int>(static_cast<float>(shorter) * ratios[index]), 1);
    return std::abs(size - wanted) <= 2 && wanted <= shorter ? wanted : size;
  };
  std::vector<ImageSize> sizes;
  for (int down = 0; down < std::ssize(ratios); ++down) {
    for (int across = 0; across < std::ssize(ratios); ++across) {
      if (std::abs(down - across) <= fields.max_distort())
        sizes.push_back({side(down, target.height), side(across, target.width)});
    }
  }
  return sizes[random.Below(std::ssize(sizes))];
}

}  // namespace

Region DrawSegmentCrop(const caffe::TransformationParameter& fields, ImageSize frame, ImageSize target,
                       RandomStream& random) {
  // The places are in quarters of the room: the corners and the centre, the middles of the edges, and the quarter
  // points.
  constexpr std::array<std::array<int, 2>, 13> kPlaces = {
      {{0, 0}, {0, 4}, {4, 0}, {4, 4}, {2, 2}, {0, 2}, {4, 2}, {2, 0}, {2, 4}, {1, 1}, {1, 3}, {3, 1}, {3, 3}}};
  constexpr std::int64_t kFirstPlaces = 5;
  const ImageSize size = fields.multi_scale() ? DrawSize(fields, frame, target, random) : target;
  const ImageSize room{frame.height - size.height, frame.width - size.width};
  if (room.height < 0 || room.width < 0) {
    throw Error(Text("is ", frame.height, " x ", frame.width,
                     " pixels, which is less than the crop; resize the frames, or crop less"));
  }
  if (!fields.fix_crop()) {
    return {static_cast<int>(random.Below(room.height + 1)), static_cast<int>(random.Below(room.width + 1)),
            size.height, size.width};
  }
  const auto [down, across] = kPlaces[random.Below(fields.more_fix_crop() ? std::ssize(kPlaces) : kFirstPlaces)];
  return {room.height / 4 * down, room.width / 4 * across, size.height, size.width};
}

}  // namespace framework
