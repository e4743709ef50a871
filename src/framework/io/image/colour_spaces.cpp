#include "framework/io/image/colour_spaces.hpp"

#include <array>
#include <cmath>

namespace framework {
namespace {

struct Rgb {
  float r;
  float g;
  float b;
};

Rgb Read(const std::uint8_t* pixel) {
  return {static_cast<float>(pixel[2]), static_cast<float>(pixel[1]), static_cast<float>(pixel[0])};
}

void Write(float first, float second, float third, std::uint8_t* pixel) {
  pixel[0] = ToByte(first);
  pixel[1] = ToByte(second);
  pixel[2] = ToByte(third);
}

// BT.601's weights are in fixed point, with 14 bits after it.
int Whole(int weighted) { return (weighted + (1 << 13)) >> 14; }

void WriteWhole(int first, int second, int third, std::uint8_t* pixel) {
  Write(static_cast<float>(first), static_cast<float>(second), static_cast<float>(third), pixel);
}

// From an sRGB byte to light, from 0 to 1.
float Linear(float byte) {
  const float value = byte / 255;
  return value <= 0.04045F ? value / 12.92F : std::pow((value + 0.055F) / 1.055F, 2.4F);
}

}  // namespace

void BgrToHsv(std::uint8_t* pixel) {
  const auto [r, g, b] = Read(pixel);
  const float value = std::max({r, g, b});
  const float spread = value - std::min({r, g, b});
  const float turn = value == r ? g - b : value == g ? b - r + 2 * spread : r - g + 4 * spread;
  const int hue = static_cast<int>(30 * turn / std::max(spread, 1.F) + 180.5F) % 180;
  Write(static_cast<float>(hue), 255 * spread / std::max(value, 1.F), value, pixel);
}

void HsvToBgr(std::uint8_t* pixel) {
  // For each hue and channel, the share of the spread by which it is below the value.
  static const auto kShortfalls = [] {
    std::array<std::array<float, 3>, 256> table{};
    for (int hue = 0; hue < std::ssize(table); ++hue) {
      for (int c = 0; c < 3; ++c) {
        const float sixths = static_cast<float>((hue + 30 + 60 * c) % 180) / 30;
        table[hue][c] = std::clamp(std::min(sixths, 4 - sixths), 0.F, 1.F);
      }
    }
    return table;
  }();
  const std::array<float, 3>& shortfall = kShortfalls[pixel[0]];
  const auto value = static_cast<float>(pixel[2]);
  const float spread = value * static_cast<float>(pixel[1]) * (1.F / 255);
  Write(value - spread * shortfall[0], value - spread * shortfall[1], value - spread * shortfall[2], pixel);
}

void BgrToYCrCb(std::uint8_t* pixel) {
  const int luma = Whole(1868 * pixel[0] + 9617 * pixel[1] + 4899 * pixel[2]);
  WriteWhole(luma, 128 + Whole(11682 * (pixel[2] - luma)), 128 + Whole(9241 * (pixel[0] - luma)), pixel);
}

void YCrCbToBgr(std::uint8_t* pixel) {
  const int luma = pixel[0];
  const int red = pixel[1] - 128;
  const int blue = pixel[2] - 128;
  WriteWhole(luma + Whole(29049 * blue), luma + Whole(-11698 * red - 5636 * blue), luma + Whole(22987 * red), pixel);
}

// CIE 1976, with D65 for white.
void BgrToLab(std::uint8_t* pixel) {
  const Rgb bytes = Read(pixel);
  const auto [r, g, b] = Rgb{Linear(bytes.r), Linear(bytes.g), Linear(bytes.b)};
  const auto compress = [](float t) { return t > 0.008856F ? std::cbrt(t) : 7.787F * t + 16.F / 116; };
  const float x = compress((0.412453F * r + 0.357580F * g + 0.180423F * b) / 0.950456F);
  const float y = compress(0.212671F * r + 0.715160F * g + 0.072169F * b);
  const float z = compress((0.019334F * r + 0.119193F * g + 0.950227F * b) / 1.088754F);
  Write((116 * y - 16) * 2.55F, 500 * (x - y) + 128, 200 * (y - z) + 128, pixel);
}

}  // namespace framework
