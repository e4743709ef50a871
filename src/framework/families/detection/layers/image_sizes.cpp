#include "framework/families/detection/layers/image_sizes.hpp"

#include <sstream>

#include "framework/families/detection/data/framing.hpp"
#include "framework/io/files.hpp"

namespace framework::detection {

void ImageSizes::Read(const Layer& layer, const std::string& named) {
  const std::filesystem::path file = ResolvePath(named, layer.origin().file());
  for (const auto& [number, text] : ReadList(file)) {
    // A name may have spaces, so the numbers are found from the end.
    std::size_t end = text.size();
    for (int word = 0; word < 2 && end > 0; ++word) {
      const std::size_t space = text.find_last_of(" \t", end - 1);
      end = space == std::string::npos ? 0 : text.find_last_not_of(" \t", space) + 1;
    }
    Entry& entry = images_.emplace_back(Entry{.name = text.substr(0, end)});
    std::istringstream numbers(text.substr(end));
    numbers >> entry.size.height >> entry.size.width;
    if (end == 0 || numbers.fail() || !numbers.eof() || entry.size.height < 1 || entry.size.width < 1) {
      throw Error(Origin(file.string(), number),
                  Text("the line is \"", text, "\"; write a name, a height and a width"));
    }
  }
  if (images_.empty()) {
    throw Error(Origin(file.string()), "is empty; write a line of name, height and width for each image");
  }
}

Box ImageSizes::ToPixels(std::int64_t image, const Box& box) const {
  const ImageSize size = images_[image % count()].size;
  const auto width = static_cast<float>(size.width);
  const auto height = static_cast<float>(size.height);
  const Box unpadded = Clamped(resizing_ ? RelativeTo(Clamped(box), UnpaddedPart(*resizing_, size)) : box);
  const ImageSize unit = resizing_ ? resizing_->box_unit().value_or(size) : size;
  return Clamped(Scaled(unpadded, static_cast<float>(unit.width), static_cast<float>(unit.height)), width, height);
}

}  // namespace framework::detection
