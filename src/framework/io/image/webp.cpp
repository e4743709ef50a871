// Reads WebP with libwebp.
#include <webp/decode.h>

#include "framework/io/image/codecs.hpp"

namespace framework {
namespace {

// After its header, the file is a series of chunks: a name, a length, and that many bytes padded to an even number.
int OrientationOf(std::string_view bytes) {
  constexpr std::size_t kHeaderBytes = 12;
  for (std::size_t at = kHeaderBytes; at + 8 < bytes.size();) {
    const std::size_t length = NumberAt(bytes, at + 4, 4);
    if (bytes.substr(at).starts_with("EXIF")) {
      const std::string_view exif = bytes.substr(at + 8, length);
      return ExifOrientation(exif.substr(exif.starts_with(kExifHeader) ? kExifHeader.size() : 0));
    }
    at += 8 + length + length % 2;
  }
  return 1;
}

}  // namespace

int DecodeWebp(std::string_view bytes, Image& image) {
  const auto* data = reinterpret_cast<const std::uint8_t*>(bytes.data());
  WebPBitstreamFeatures features{};
  if (WebPGetFeatures(data, bytes.size(), &features) != VP8_STATUS_OK)
    throw DamagedImage("WebP", "its header is wrong");
  if (features.has_animation != 0) throw Error("is an animated WebP file; save one frame of it");
  const bool has_alpha = features.has_alpha != 0;
  image.Reshape(has_alpha ? 4 : 3, features.height, features.width);
  const auto decode = has_alpha ? WebPDecodeBGRAInto : WebPDecodeBGRInto;
  if (decode(data, bytes.size(), image.values.data(), image.values.size(), static_cast<int>(image.row_size())) ==
      nullptr) {
    throw DamagedImage("WebP", "its pixels cannot be decoded");
  }
  return OrientationOf(bytes);
}

}  // namespace framework
