// Reads and writes PNG with libpng. Its error handler must not return, so ours throws, and destructors clean up.
#include <png.h>

#include <cstring>
#include <new>

#include "framework/io/content.hpp"
#include "framework/io/image/codecs.hpp"

namespace framework {
namespace {

[[noreturn]] void FailToRead(png_structp /*png*/, const char* reason) { throw DamagedImage("PNG", reason); }

[[noreturn]] void FailToWrite(png_structp /*png*/, const char* reason) {
  throw Error("cannot be written as PNG: " + Decapitalize(reason));
}

// Warnings are about chunks that leave the pixels alone, such as colour profiles.
void Ignore(png_structp /*png*/, const char* /*warning*/) {}

struct PngDecoder {
  PngDecoder() = default;
  PngDecoder(const PngDecoder&) = delete;
  PngDecoder& operator=(const PngDecoder&) = delete;
  ~PngDecoder() { png_destroy_read_struct(&png, &info, nullptr); }

  png_structp png = png_create_read_struct(PNG_LIBPNG_VER_STRING, nullptr, FailToRead, Ignore);
  png_infop info = png_create_info_struct(png);
};

struct Encoder {
  Encoder() = default;
  Encoder(const Encoder&) = delete;
  Encoder& operator=(const Encoder&) = delete;
  ~Encoder() { png_destroy_write_struct(&png, &info); }

  png_structp png = png_create_write_struct(PNG_LIBPNG_VER_STRING, nullptr, FailToWrite, Ignore);
  png_infop info = png_create_info_struct(png);
};

void TakeBytes(png_structp png, png_bytep out, std::size_t size) {
  auto& rest = *static_cast<std::string_view*>(png_get_io_ptr(png));
  if (size > rest.size()) png_error(png, "it ends too soon");
  std::memcpy(out, rest.data(), size);
  rest.remove_prefix(size);
}

void AppendBytes(png_structp png, png_bytep bytes, std::size_t size) {
  static_cast<std::string*>(png_get_io_ptr(png))->append(reinterpret_cast<const char*>(bytes), size);
}

// Makes libpng deliver the values in the channels that `colour` asks for.
void ChooseChannels(png_structp png, png_infop info, Colour colour) {
  const int type = png_get_color_type(png, info);
  const bool has_colour = (type & PNG_COLOR_MASK_COLOR) != 0;
  const bool has_alpha = (type & PNG_COLOR_MASK_ALPHA) != 0 || (has_colour && png_get_valid(png, info, PNG_INFO_tRNS));
  const bool keep_alpha = colour == Colour::kAsStored && has_alpha;
  const bool grey = colour == Colour::kGrey || (colour == Colour::kAsStored && !has_colour && !has_alpha);
  if (colour == Colour::kClasses) {  // Palette indices and 16-bit values stay as they are.
    png_set_packing(png);
    png_set_strip_alpha(png);
    return;
  }
  png_set_expand(png);
  png_set_strip_16(png);
  if (!keep_alpha) png_set_strip_alpha(png);
  if (grey && has_colour) png_set_rgb_to_gray(png, PNG_ERROR_ACTION_NONE, 0.299, 0.587);
  if (!grey && !has_colour) png_set_gray_to_rgb(png);
  png_set_bgr(png);
}

// Turns pairs of channels, which are the high and low bytes of 16-bit values, into single ones.
void NarrowToClasses(Image& image) {
  for (std::size_t i = 0; 2 * i < image.values.size(); ++i) {
    image.values[i] = ClassNumber(image.values[2 * i] << 8 | image.values[2 * i + 1]);
  }
  image.Reshape(image.channels / 2, image.height, image.width);
}

}  // namespace

int DecodePng(std::string_view bytes, Colour colour, Image& image) {
  const PngDecoder decoder;
  const auto [png, info] = std::pair(decoder.png, decoder.info);
  if (info == nullptr) throw std::bad_alloc();
  png_set_read_fn(png, &bytes, TakeBytes);
  png_read_info(png, info);
  constexpr double kDeflateRatio = 1032;  // The best compression ratio that Deflate can reach.
  const int pixel_bits = png_get_channels(png, info) * png_get_bit_depth(png, info);
  CheckDeclaredSize("PNG", png_get_image_height(png, info), png_get_image_width(png, info), bytes.size(),
                    kDeflateRatio * 8 / pixel_bits);
  ChooseChannels(png, info, colour);
  const int passes = png_set_interlace_handling(png);
  png_read_update_info(png, info);
  const int value_bytes = png_get_bit_depth(png, info) / 8;
  image.Reshape(png_get_channels(png, info) * value_bytes, png_get_image_height(png, info),
                png_get_image_width(png, info));
  for (int pass = 0; pass < passes; ++pass) {
    for (int y = 0; y < image.height; ++y) png_read_row(png, image.row(y), nullptr);
  }
  if (value_bytes == 2) NarrowToClasses(image);
  // Exif data may follow the pixels. Other damage there leaves the image whole, so the rest is read only for its sake.
  if (bytes.find("eXIf") != std::string_view::npos) png_read_end(png, info);
  png_bytep exif = nullptr;
  png_uint_32 size = 0;
  if (png_get_eXIf_1(png, info, &size, &exif) == 0) return 1;
  return ExifOrientation({reinterpret_cast<const char*>(exif), size});
}

std::string EncodePng(const Image& image) {
  std::string bytes;
  const Encoder encoder;
  const auto [png, info] = std::pair(encoder.png, encoder.info);
  if (info == nullptr) throw std::bad_alloc();
  png_set_write_fn(png, &bytes, AppendBytes, [](png_structp /*png*/) {});
  // This level is several times faster than the default, and photographs come out hardly larger.
  png_set_compression_level(png, 1);
  png_set_IHDR(png, info, image.width, image.height, 8, image.channels == 1 ? PNG_COLOR_TYPE_GRAY : PNG_COLOR_TYPE_RGB,
               PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
  png_write_info(png, info);
  png_set_bgr(png);
  for (int y = 0; y < image.height; ++y) png_write_row(png, image.row(y));
  png_write_end(png, info);
  return bytes;
}

}  // namespace framework
