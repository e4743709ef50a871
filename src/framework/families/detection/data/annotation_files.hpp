// Files that list the boxes on one image.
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
    std::string name;  // Of its class; in a text file, its number.
    Box box;           // In pixels, and finite.
    bool difficult = false;
    int line = 0;  // 0 if unknown.
  };

  std::optional<ImageSize> size;  // Of the image, if the file gives one.
  std::vector<Object> objects;
};

// Labelling programs write 0 for a size that they do not know.
std::optional<ImageSize> SizeIfKnown(double height, double width);

Annotations ReadAnnotations(const std::filesystem::path& file, AnnotationFormat format);

}  // namespace framework::detection
