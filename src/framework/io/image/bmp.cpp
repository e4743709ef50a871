// Reads and writes Windows and OS/2 bitmaps. A pixel has 16, 24 or 32 bits, or is an index of 1, 4 or 8 bits into a
// palette. Indices may be run-length encoded.
#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>

#include "framework/io/image/codecs.hpp"

namespace framework {
namespace {

constexpr std::uint32_t kFileHeaderBytes = 14;
constexpr std::uint32_t kOs2HeaderBytes = 12;
constexpr std::uint32_t kWindowsHeaderBytes = 40;
constexpr std::uint32_t kHeaderBytesWithAlpha = 56;

enum Compression : std::uint8_t { kNone = 0, kRuns8 = 1, kRuns4 = 2, kMasks = 3 };

std::int64_t RowBytes(std::int64_t width, int bits) { return (width * bits + 31) / 32 * 4; }

class BmpDecoder {
 public:
  BmpDecoder(std::string_view bytes, Image& image) : bytes_(bytes), image_(image) {}

  void Decode() {
    const std::uint32_t header = Number(14, 4);
    const bool os2 = header == kOs2HeaderBytes;
    const std::int64_t width = static_cast<std::int32_t>(os2 ? Number(18, 2) : Number(18, 4));
    const std::int64_t height = static_cast<std::int32_t>(os2 ? Number(20, 2) : Number(22, 4));
    const std::uint32_t compression = os2 ? 0 : Number(30, 4);
    bits_ = static_cast<int>(Number(os2 ? 24 : 28, 2));
    bottom_up_ = height > 0;
    start_ = Number(10, 4);

    const bool runs = (compression == kRuns8 && bits_ == 8) || (compression == kRuns4 && bits_ == 4);
    const bool masks = compression == kMasks && (bits_ == 16 || bits_ == 32);
    constexpr std::array kDepths = {1, 4, 8, 16, 24, 32};
    if (!runs && !masks && (compression != kNone || std::ranges::count(kDepths, bits_) == 0)) {
      throw DamagedImage("BMP", Text(bits_, " bits a pixel with compression ", compression));
    }
    if (!runs && width > 0 && (std::ssize(bytes_) - start_) / RowBytes(width, bits_) < std::abs(height)) EndsTooSoon();
    // This is the ratio of the longest run. Jumps could skip more pixels, but only icons use them.
    constexpr double kPixelsPerByte = 128;
    if (runs) CheckDeclaredSize("BMP", std::abs(height), width, bytes_.size(), kPixelsPerByte);

    const int channels = bits_ <= 8 ? ReadPalette(header) : ReadMasks(header, masks);
    image_.Reshape(channels, std::abs(height), width);
    return runs ? ReadRuns() : ReadRows();
  }

 private:
  [[noreturn]] static void EndsTooSoon() { throw DamagedImage("BMP", "it ends too soon"); }

  std::uint32_t Number(std::int64_t offset, int size) const {
    if (offset + size > std::ssize(bytes_)) EndsTooSoon();
    return NumberAt(bytes_, offset, size);
  }

  // ReadPalette and ReadMasks return the image's number of channels.
  int ReadPalette(std::uint32_t header) {
    const int entry_bytes = header == kOs2HeaderBytes ? 3 : 4;
    const std::int64_t first = std::int64_t{kFileHeaderBytes} + header;
    const std::int64_t entries = std::min<std::int64_t>(1 << bits_, (start_ - first) / entry_bytes);
    for (std::int64_t i = 0; i < entries; ++i) palette_[i] = Number(first + i * entry_bytes, 3);
    const auto is_grey = [](std::uint32_t colour) { return colour == (colour & 0xFF) * 0x010101; };
    return std::ranges::all_of(palette_, is_grey) ? 1 : 3;
  }

  int ReadMasks(std::uint32_t header, bool stated) {
    if (stated) {
      masks_ = {Number(62, 4), Number(58, 4), Number(54, 4), header >= kHeaderBytesWithAlpha ? Number(66, 4) : 0};
    } else if (bits_ == 16) {
      masks_ = {0x001F, 0x03E0, 0x7C00, 0};
    }
    return masks_[3] != 0 ? 4 : 3;
  }

  // `pixel` is an index into the palette, or the bits of a colour.
  void Put(int y, std::int64_t x, std::uint32_t pixel) {
    if (y >= image_.height || x >= image_.width) return;  // Runs may cover a row's padding.
    std::uint8_t* out = image_.row(bottom_up_ ? image_.height - 1 - y : y) + x * image_.channels;
    const std::uint32_t colour = bits_ <= 8 ? palette_[pixel] : pixel;
    for (int c = 0; c < image_.channels; ++c) {
      // The top bit of the field becomes the top bit of the byte.
      out[c] = (std::uint64_t{colour & masks_[c]} << 8) >> std::bit_width(masks_[c]);
    }
  }

  std::uint32_t PixelAt(std::int64_t row, std::int64_t x) const {
    if (bits_ >= 8) return Number(row + x * bits_ / 8, bits_ / 8);
    return Number(row + x * bits_ / 8, 1) >> (8 - bits_ - x * bits_ % 8) & ((1U << bits_) - 1);
  }

  void ReadRows() {
    for (int y = 0; y < image_.height; ++y) {
      const std::int64_t row = start_ + y * RowBytes(image_.width, bits_);
      for (int x = 0; x < image_.width; ++x) Put(y, x, PixelAt(row, x));
    }
  }

  // The data is pairs of a count and a value. A count of 0 is an escape, whose value ends the row, ends the image,
  // jumps, or gives the number of literal pixels that follow.
  void ReadRuns() {
    for (int y = 0; y < image_.height; ++y) {
      for (int x = 0; x < image_.width; ++x) Put(y, x, 0);
    }
    std::int64_t x = 0;
    int y = 0;
    for (std::int64_t at = start_; y < image_.height;) {
      const std::uint32_t count = Number(at, 1);
      const std::uint32_t value = Number(at + 1, 1);
      at += 2;
      if (count > 0) {
        for (std::uint32_t i = 0; i < count; ++i) Put(y, x++, PixelAt(at - 1, i % (8 / bits_)));
      } else if (value == 0) {
        x = 0;
        ++y;
      } else if (value == 1) {
        return;
      } else if (value == 2) {
        x += Number(at, 1);
        y += static_cast<int>(Number(at + 1, 1));
        at += 2;
      } else {
        for (std::uint32_t i = 0; i < value; ++i) Put(y, x++, PixelAt(at, i));
        at += (std::int64_t{value} * bits_ + 15) / 16 * 2;
      }
    }
  }

  std::string_view bytes_;
  Image& image_;
  int bits_ = 0;
  bool bottom_up_ = true;
  std::int64_t start_ = 0;  // The offset of the pixels in the file.
  std::array<std::uint32_t, 256> palette_{};
  std::array<std::uint32_t, 4> masks_ = {0x0000FF, 0x00FF00, 0xFF0000, 0};  // Blue, green, red, alpha.
};

}  // namespace

void DecodeBmp(std::string_view bytes, Image& image) { BmpDecoder(bytes, image).Decode(); }

std::string EncodeBmp(const Image& image) {
  const int greys = image.channels == 1 ? 256 : 0;
  const std::int64_t row_bytes = RowBytes(image.width, 8 * image.channels);
  const std::int64_t start = kFileHeaderBytes + kWindowsHeaderBytes + 4 * greys;
  std::string bytes = "BM";
  const auto append = [&](std::initializer_list<std::int64_t> words) {
    for (const std::int64_t word : words) {
      for (int i = 0; i < 4; ++i) bytes.push_back(static_cast<char>(word >> 8 * i));
    }
  };
  append({start + image.height * row_bytes, 0, start});
  const int planes_and_bits = 1 | (8 * image.channels) << 16;
  append({kWindowsHeaderBytes, image.width, image.height, planes_and_bits, kNone, 0, 0, 0, 0, 0});
  for (int grey = 0; grey < greys; ++grey) append({grey * 0x010101});
  for (int y = image.height - 1; y >= 0; --y) {
    bytes.append(reinterpret_cast<const char*>(image.row(y)), image.row_size());
    bytes.append(row_bytes - image.row_size(), '\0');
  }
  return bytes;
}

}  // namespace framework
