#include "framework/image.hpp"

#include <algorithm>
#include <cctype>
#include <limits>
#include <utility>

#include "framework/io/content.hpp"
#include "framework/io/files.hpp"
#include "framework/io/foreign_formats.hpp"
#include "framework/io/image/codecs.hpp"

namespace framework {
namespace {

using std::string_view_literals::operator""sv;

Error NotAnImage(std::string_view bytes) {
  constexpr std::string_view kFormats = "JPEG, PNG, BMP, PPM, TIFF or WebP";
  const std::string_view head = bytes.substr(0, kHeadBytes);
  if (const auto format = ForeignFormatOf(head); format && format->kind == ForeignFormat::Kind::kImage) {
    return Error(Text("is ", format->name, "; convert it to ", kFormats));
  }
  RefuseForeignFormat({}, head, "an image");
  const Content content = Classify(head);
  if (content == Content::kBinary) return Error(Text("is not a ", kFormats, " image; convert it to one of those"));
  return Error(WrongContent({}, content, "an image").message());
}

// A mask may be stored as a colour image whose channels are equal.
void RequireGrey(const Image& image) {
  for (std::size_t i = 0; image.channels >= 3 && i < image.values.size(); i += image.channels) {
    if (image.values[i] == image.values[i + 1] && image.values[i] == image.values[i + 2]) continue;
    throw Error("has colours, but is read as a mask; store the class numbers in a grey or a palette PNG");
  }
}

void CheckPixelCount(std::int64_t height, std::int64_t width) {
  constexpr std::int64_t kMaxPixels = std::int64_t{1} << 30;
  if (height >= 1 && width >= 1 && height <= kMaxPixels / width) return;
  throw Error(Text("has ", height, " x ", width, " pixels; an image may have from 1 to 2^30"));
}

}  // namespace

void CheckDeclaredSize(std::string_view format, std::int64_t height, std::int64_t width, std::size_t file_bytes,
                       double pixels_per_byte) {
  constexpr double kHarmlessPixels = 1 << 20;
  CheckPixelCount(height, width);
  const double max_pixels = std::max(kHarmlessPixels, pixels_per_byte * static_cast<double>(file_bytes));
  if (static_cast<double>(height * width) <= max_pixels) return;
  throw DamagedImage(format, Text(file_bytes, " bytes cannot hold its ", height, " x ", width, " pixels"));
}

std::uint8_t ClassNumber(std::int64_t stored) {
  if (stored <= UINT8_MAX) return static_cast<std::uint8_t>(stored);
  throw Error(Text("is a mask with the value ", stored, "; use classes up to 255, or an HDF5Data layer"));
}

void Image::Reshape(int new_channels, std::int64_t new_height, std::int64_t new_width) {
  CheckPixelCount(new_height, new_width);
  channels = new_channels;
  height = static_cast<int>(new_height);
  width = static_cast<int>(new_width);
  values.resize(height * row_size());
}

std::optional<ImageFormat> ImageFormatOfContent(std::string_view bytes) {
  if (bytes.starts_with("\xFF\xD8\xFF")) return ImageFormat::kJpeg;
  if (bytes.starts_with("\x89PNG")) return ImageFormat::kPng;
  for (const std::string_view signature : {"II*\0"sv, "MM\0*"sv, "II+\0"sv, "MM\0+"sv}) {
    if (bytes.starts_with(signature)) return ImageFormat::kTiff;
  }
  if (bytes.starts_with("RIFF") && bytes.size() > 8 && bytes.substr(8).starts_with("WEBP")) return ImageFormat::kWebp;
  if (bytes.starts_with("BM")) return ImageFormat::kBmp;
  if (bytes.size() > 2 && bytes[0] == 'P' && bytes[1] >= '1' && bytes[1] <= '6') return ImageFormat::kPnm;
  return std::nullopt;
}

std::optional<ImageFormat> ImageFormatOfExtension(std::string_view extension) {
  std::string name(extension.substr(extension.starts_with('.') ? 1 : 0));
  std::ranges::transform(name, name.begin(), [](unsigned char c) { return static_cast<char>(std::tolower(c)); });
  if (name == "jpg" || name == "jpeg" || name == "jpe" || name == "jfif") return ImageFormat::kJpeg;
  if (name == "tif" || name == "tiff") return ImageFormat::kTiff;
  if (name == "webp") return ImageFormat::kWebp;
  if (name == "png") return ImageFormat::kPng;
  if (name == "bmp" || name == "dib") return ImageFormat::kBmp;
  if (name == "ppm" || name == "pgm" || name == "pnm") return ImageFormat::kPnm;
  return std::nullopt;
}

// The weights for grey are those of OpenCV's image decoders. cv::cvtColor has finer ones, and rounds some pixels
// differently.
void ConvertChannels(Colour colour, Image& image) {
  if (colour == Colour::kClasses) RequireGrey(image);
  const int channels = colour == Colour::kBgr ? 3 : 1;
  if (colour == Colour::kAsStored || image.channels == channels) return;
  const Image from = image;
  image.Reshape(channels, from.height, from.width);
  const std::uint8_t* in = from.values.data();
  for (std::size_t i = 0; i < image.values.size(); i += channels, in += from.channels) {
    if (channels == 1) {
      image.values[i] = (1868 * in[0] + 9617 * in[1] + 4899 * in[2] + 8192) >> 14;  // 0.114 B + 0.587 G + 0.299 R.
    } else {
      for (int c = 0; c < 3; ++c) image.values[i + c] = in[from.channels == 1 ? 0 : c];
    }
  }
}

bool DecodeImage(std::string_view bytes, Colour colour, Image& image) {
  const std::optional<ImageFormat> format = ImageFormatOfContent(bytes);
  if (!format) throw NotAnImage(bytes);
  int orientation = 1;
  switch (*format) {
    case ImageFormat::kJpeg:
      orientation = DecodeJpeg(bytes, colour, image);
      break;
    case ImageFormat::kPng:
      orientation = DecodePng(bytes, colour, image);
      break;
    case ImageFormat::kBmp:
      DecodeBmp(bytes, image);
      break;
    case ImageFormat::kPnm:
      DecodePnm(bytes, colour, image);
      break;
    case ImageFormat::kTiff:
      orientation = DecodeTiff(bytes, colour, image);
      break;
    case ImageFormat::kWebp:
      orientation = DecodeWebp(bytes, image);
      break;
  }
  ConvertChannels(colour, image);
  if (colour == Colour::kAsStored) return false;
  TurnUpright(orientation, image);
  return orientation != 1;
}

bool ReadImage(const std::filesystem::path& file, Colour colour, Image& image) {
  thread_local std::string bytes;
  bytes.clear();
  InputFile input(file);
  input.Read(kHeadBytes, bytes);
  if (ImageFormatOfContent(bytes)) input.Read(std::numeric_limits<std::size_t>::max(), bytes);
  try {
    return DecodeImage(bytes, colour, image);
  } catch (const Error& error) {
    throw Error(Origin(file.string()), error.message());
  }
}

std::string EncodeImage(const Image& image, ImageFormat format, int quality) {
  if (!CanEncode(format)) throw Error("TIFF and WebP can only be read; write JPEG, PNG, BMP or PPM");
  if (format == ImageFormat::kJpeg) return EncodeJpeg(image, quality);
  if (format == ImageFormat::kPng) return EncodePng(image);
  return format == ImageFormat::kBmp ? EncodeBmp(image) : EncodePnm(image);
}

void WriteImage(const std::filesystem::path& file, const Image& image) {
  const std::optional<ImageFormat> format = ImageFormatOfExtension(file.extension().string());
  if (!format || !CanEncode(*format)) {
    throw Error(Origin(file.string()),
                "its extension names no format that can be written; use .jpg, .png, .bmp or .ppm");
  }
  WriteFile(file, EncodeImage(image, *format));
}

}  // namespace framework
