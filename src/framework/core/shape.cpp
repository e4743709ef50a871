#include "framework/shape.hpp"

#include <algorithm>

#include "framework/error.hpp"

namespace framework {

std::int64_t Count(const Shape& shape) {
  if (std::ssize(shape) > kMaxAxes) throw Error(Text("a shape has ", shape.size(), " axes; the limit is ", kMaxAxes));
  // Empty axes are left out of the limit, so that the count of any range of axes is within it too.
  std::int64_t product = 1;
  for (const std::int64_t size : shape) {
    if (size < 0) throw Error(Text("the shape ", ToString(shape), " has a negative size"));
    if (size > kMaxCount / product) {
      throw Error(Text("the shape ", ToString(shape), " is too large; a blob holds at most ", kMaxCount, " values"));
    }
    product *= std::max<std::int64_t>(size, 1);
  }
  return std::ranges::find(shape, 0) == shape.end() ? product : 0;
}

std::string ToString(const Shape& shape) {
  if (shape.empty()) return "scalar";
  std::string text;
  for (const std::int64_t size : shape) text += (text.empty() ? "" : " x ") + std::to_string(size);
  return text;
}

}  // namespace framework
