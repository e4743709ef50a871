// The names of a video's frames, from a pattern such as "flow_%c_%05d.jpg".
#pragma once

#include <string>
#include <string_view>

namespace framework {

class FramePattern {
 public:
  // Throws unless the pattern has one number, which is %d or %0Nd, and with `has_direction` a %c before it.
  FramePattern(std::string_view pattern, bool has_direction);

  std::string NameOf(int frame, char direction) const;

 private:
  std::string start_;
  std::size_t direction_at_ = std::string::npos;  // The place in `start_` that the direction takes.
  std::size_t digits_ = 0;
  std::string end_;
};

}  // namespace framework
