// Recognises the files of other programs, so that an error can call them what they are.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string_view>

namespace framework {

struct ForeignFormat {
  enum class Kind : std::uint8_t { kImage, kVideo, kModel, kWeights, kArray };

  std::string_view name;  // It has its article, as in "an ONNX model".
  Kind kind;
};

// `head` is the start of a file, up to kHeadBytes. Text is never a foreign format.
std::optional<ForeignFormat> ForeignFormatOf(std::string_view head);

// If the file is in such a format, these throw an error that says so, and that it is not `expected`.
void RefuseForeignFormat(const std::filesystem::path& file, std::string_view head, std::string_view expected);
void RefuseForeignFormat(const std::filesystem::path& file, std::string_view expected);

}  // namespace framework
