#include "framework/layers/forks/video/frame_pattern.hpp"

#include <algorithm>

#include "framework/error.hpp"

namespace framework {

FramePattern::FramePattern(std::string_view pattern, bool has_direction) {
  const std::size_t number = pattern.rfind('%');
  const std::string_view format = number == std::string_view::npos ? "" : pattern.substr(number + 1);
  const bool is_padded =
      format.size() >= 3 && format[0] == '0' && format[1] >= '1' && format[1] <= '9' && format[2] == 'd';
  start_ = pattern.substr(0, number);
  if (has_direction) direction_at_ = start_.find("%c");
  if (direction_at_ != std::string::npos) start_.erase(direction_at_, 1);
  if (!(is_padded || format.starts_with('d')) || has_direction != (direction_at_ != std::string::npos) ||
      start_.find('%') != std::string::npos) {
    throw Error(
        Text("is \"", pattern, "\"; use one like \"", has_direction ? "flow_%c_%05d.jpg" : "img_%05d.jpg", '"'));
  }
  digits_ = is_padded ? format[1] - '0' : 0;
  end_ = format.substr(is_padded ? 3 : 1);
}

std::string FramePattern::NameOf(int frame, char direction) const {
  std::string name = start_;
  if (direction_at_ != std::string::npos) name[direction_at_] = direction;
  const std::string number = std::to_string(frame);
  return name + std::string(digits_ - std::min(digits_, number.size()), '0') + number + end_;
}

}  // namespace framework
