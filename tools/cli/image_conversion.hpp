// Converts a list of images into a database, for convert_imageset and convert_annoset.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "framework/image.hpp"
#include "framework/io/image_list.hpp"
#include "tools/cli/command.hpp"

namespace framework::tools {

// Appends the flags that say how images are stored to a command's own.
std::vector<std::string> WithImageFlags(std::vector<std::string> flags);

struct ConversionOptions {
  // Unless the flags give a size, an image grows until its short side has `min_side` pixels, and then shrinks until
  // its long side has `max_side`, if that is not 0.
  int min_side = 0;
  int max_side = 0;
  // Encodes a file anew if a data layer would read it with other channels.
  bool store_as_seen = false;
  // Makes the record from an image's Datum and its size before any resizing. Several threads call it at once.
  std::function<std::string(const ListedImage& image, ImageSize original, const std::string& datum)> wrap;
};

// The operands are ROOT, LIST and DB, and `images` are from that list.
void ConvertImages(const Operands& operands, std::vector<ListedImage> images, const ConversionOptions& options = {});

}  // namespace framework::tools
