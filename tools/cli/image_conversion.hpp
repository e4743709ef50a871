// From a list of images to a database: what convert_imageset and convert_annoset share.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "framework/image.hpp"
#include "framework/io/image_list.hpp"
#include "tools/cli/command.hpp"

namespace framework::tools {

// A command's own flags, then those that say how images are stored.
std::vector<std::string> WithImageFlags(std::vector<std::string> flags);

struct ConversionOptions {
  // Unless the flags give a size, an image grows until its short side has `least_side` pixels, and then shrinks until
  // its long side has `most_side`, if that is not 0.
  int least_side = 0;
  int most_side = 0;
  // Encodes a file anew if a data layer would read it with other channels, or without its Exif rotation.
  bool store_as_seen = false;
  // Makes the record from an image's Datum and its size before any resizing. Several threads call it at once.
  std::function<std::string(const ListedImage& image, ImageSize original, const std::string& datum)> wrap;
};

// The operands are ROOT, LIST and DB, and `images` are from that list.
void ConvertImages(const Operands& operands, std::vector<ListedImage> images, const ConversionOptions& options = {});

}  // namespace framework::tools
