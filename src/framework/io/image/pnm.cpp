// Reads and writes Netpbm's PBM, PGM and PPM. The kinds P1 to P3 are text, and P4 to P6 are binary.
#include <algorithm>
#include <cctype>
#include <utility>

#include "framework/io/image/codecs.hpp"

namespace framework {
namespace {

[[noreturn]] void Fail(std::string_view reason) { throw DamagedImage("PBM, PGM or PPM", reason); }

// Takes a decimal number from the front, after any spaces and comments.
std::int64_t TakeNumber(std::string_view& rest, int max_digits = 9) {
  while (!rest.empty() && (rest[0] == '#' || std::isspace(static_cast<unsigned char>(rest[0])) != 0)) {
    rest.remove_prefix(rest[0] == '#' ? std::min(rest.find_first_of("\r\n"), rest.size()) : 1);
  }
  std::int64_t number = 0;
  int digits = 0;
  for (; digits < max_digits && !rest.empty() && rest[0] >= '0' && rest[0] <= '9'; ++digits) {
    number = 10 * number + (rest[0] - '0');
    rest.remove_prefix(1);
  }
  if (digits == 0) Fail(rest.empty() ? "it ends too soon" : "a number is missing");
  return number;
}

void SwapRedAndBlue(Image& image) {
  if (image.channels != 3) return;
  for (std::size_t i = 0; i < image.values.size(); i += 3) std::swap(image.values[i], image.values[i + 2]);
}

std::int64_t ScaleToByte(std::int64_t value, std::int64_t white) {
  if (white == 0xFF) return value;
  return white == 0xFFFF ? value >> 8 : value * 0xFF / white;
}

}  // namespace

void DecodePnm(std::string_view bytes, Colour colour, Image& image) {
  const int kind = bytes[1] - '0';
  const bool text = kind <= 3;
  const bool bitmap = kind % 3 == 1;
  const int channels = kind % 3 == 0 ? 3 : 1;
  std::string_view rest = bytes.substr(2);
  const std::int64_t width = TakeNumber(rest);
  const std::int64_t height = TakeNumber(rest);
  const std::int64_t white = bitmap ? 1 : TakeNumber(rest);
  if (white < 1 || white > 0xFFFF) Fail(Text("its largest value is ", white));
  const int value_bytes = white > 0xFF && !text ? 2 : 1;
  const std::int64_t row_bytes = bitmap && !text ? (width + 7) / 8 : width * channels * value_bytes;
  if (std::ssize(rest) <= height * row_bytes) Fail("it ends too soon");
  // One space ends the header, unless the file was written with Windows' line ends.
  rest.remove_prefix(rest.starts_with("\r\n") && std::ssize(rest) == height * row_bytes + 2 ? 2 : 1);

  const auto take = [&](std::int64_t y, std::int64_t i) -> std::int64_t {
    if (text) return bitmap ? 1 - TakeNumber(rest, 1) : TakeNumber(rest);
    if (bitmap) return ~NumberAt(rest, y * row_bytes + i / 8, 1) >> (7 - i % 8) & 1;
    return NumberAt(rest, y * row_bytes + i * value_bytes, value_bytes, true);
  };
  image.Reshape(channels, height, width);
  for (int y = 0; y < image.height; ++y) {
    for (std::int64_t i = 0; i < image.row_size(); ++i) {
      const std::int64_t value = std::clamp<std::int64_t>(take(y, i), 0, white);
      image.row(y)[i] = colour == Colour::kClasses ? ClassNumber(value) : ScaleToByte(value, white);
    }
  }
  SwapRedAndBlue(image);
}

std::string EncodePnm(const Image& image) {
  Image rgb = image;
  SwapRedAndBlue(rgb);
  return Text(image.channels == 1 ? "P5\n" : "P6\n", image.width, ' ', image.height, "\n255\n")
      .append(reinterpret_cast<const char*>(rgb.values.data()), rgb.values.size());
}

}  // namespace framework
