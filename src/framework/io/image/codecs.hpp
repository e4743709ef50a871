// The decoders and encoders behind image.hpp. Each format has a source file of its own.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "framework/error.hpp"
#include "framework/image.hpp"

namespace framework {

// A decoder may leave it to ConvertChannels to get the channels that `colour` asks for. Some return the Exif
// orientation, from 1 (upright) to 8.
int DecodeJpeg(std::string_view bytes, Colour colour, Image& image);
int DecodePng(std::string_view bytes, Colour colour, Image& image);
int DecodeTiff(std::string_view bytes, Colour colour, Image& image);
int DecodeWebp(std::string_view bytes, Image& image);
void DecodeBmp(std::string_view bytes, Image& image);
void DecodePnm(std::string_view bytes, Colour colour, Image& image);

std::string EncodeJpeg(const Image& image, int quality);
std::string EncodePng(const Image& image);
std::string EncodeBmp(const Image& image);
std::string EncodePnm(const Image& image);

// In a JPEG file, these bytes precede the Exif data.
inline constexpr std::string_view kExifHeader("Exif\0\0", 6);

// Reads the orientation from Exif data, which starts with a TIFF header. Returns 1 if it is missing or invalid.
int ExifOrientation(std::string_view tiff);
void TurnUpright(int orientation, Image& image);

inline Error DamagedImage(std::string_view format, std::string_view reason) {
  return Error(Text("is a damaged ", format, " file (", reason, "); copy or download it again"));
}

std::uint8_t ClassNumber(std::int64_t stored);  // Throws unless a mask's value fits in a byte.

// Refuses a large image that the file is too short to hold, before any memory is spent on it. `pixels_per_byte` is
// the format's best compression ratio.
void CheckDeclaredSize(std::string_view format, std::int64_t height, std::int64_t width, std::size_t file_bytes,
                       double pixels_per_byte);

// Reads the unsigned number of `size` bytes at `offset`. Bytes past the end count as 0.
inline std::uint32_t NumberAt(std::string_view bytes, std::size_t offset, int size, bool big_endian = false) {
  std::uint32_t number = 0;
  for (int i = 0; i < size && offset + i < bytes.size(); ++i) {
    number |= std::uint32_t{static_cast<std::uint8_t>(bytes[offset + i])} << 8 * (big_endian ? size - 1 - i : i);
  }
  return number;
}

}  // namespace framework
