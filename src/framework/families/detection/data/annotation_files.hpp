// Reads the annotation file of one image, which lists its boxes.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "framework/box.hpp"
#include "framework/image.hpp"

namespace framework::detection {

enum class AnnotationFormat : std::uint8_t {
  kVocXml,
  kCocoJson,
  kText,  // Lines of `label xmin ymin xmax ymax`.
};

struct Annotations {
  struct Object {
    std::string name;  // The name of the class, or in a text file its number.
    Box box;           // The corners in pixels, which are finite.
    bool difficult = false;
    int line = 0;  // The line on which the object starts.
  };

  std::optional<ImageSize> size;  // The size of the image, if the file gives one.
  std::vector<Object> objects;
};

// Labelling programs write 0 for a size that they do not know.
std::optional<ImageSize> SizeIfKnown(double height, double width);

Annotations ReadAnnotations(const std::filesystem::path& file, AnnotationFormat format);

}  // namespace framework::detection
