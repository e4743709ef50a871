// Images of 8-bit values, and the files that hold them. Pixels come out as OpenCV's imread gives them.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace framework {

struct ImageSize {
  int height = 0;
  int width = 0;
};

// A rectangle of pixels.
struct Region {
  int top = 0;
  int left = 0;
  int height = 0;
  int width = 0;
};

// Rows of interleaved pixels: grey, BGR or BGRA. Whatever fills an image reuses its memory.
struct Image {
  int channels = 0;
  int height = 0;
  int width = 0;
  std::vector<std::uint8_t> values;

  // Leaves the values undefined. Throws if a size is not positive, or there are over 2^30 pixels.
  void Reshape(int new_channels, std::int64_t new_height, std::int64_t new_width);

  Region whole() const { return {.height = height, .width = width}; }
  std::int64_t row_size() const { return std::int64_t{width} * channels; }
  std::uint8_t* row(int index) { return values.data() + index * row_size(); }
  const std::uint8_t* row(int index) const { return values.data() + index * row_size(); }
};

enum class Colour : std::uint8_t {
  kGrey,
  kBgr,       // This and kGrey drop alpha, and turn a photograph upright by its Exif orientation.
  kAsStored,  // This keeps the file's one, three or four channels, and ignores the orientation.
  kClasses,   // One channel of a mask's stored numbers, such as palette indices. They have to be 255 at most.
};

enum class ImageFormat : std::uint8_t { kJpeg, kPng, kBmp, kPnm, kTiff, kWebp };

std::optional<ImageFormat> ImageFormatOfContent(std::string_view bytes);
std::optional<ImageFormat> ImageFormatOfExtension(std::string_view extension);  // "jpg" or ".JPG", for example.

// Tells the format by the content. An error's message lacks its subject, as in "is a damaged PNG file". Both
// return whether they have turned the image upright.
bool DecodeImage(std::string_view bytes, Colour colour, Image& image);
bool ReadImage(const std::filesystem::path& file, Colour colour, Image& image);

void ConvertChannels(Colour colour, Image& image);

inline bool CanEncode(ImageFormat format) { return format != ImageFormat::kTiff && format != ImageFormat::kWebp; }

// Encodes a grey or BGR image. The quality, from 1 to 100, applies to JPEG; the other formats are lossless.
std::string EncodeImage(const Image& image, ImageFormat format, int quality = 95);
// Writes the file atomically, in the format that its extension names.
void WriteImage(const std::filesystem::path& file, const Image& image);

}  // namespace framework
