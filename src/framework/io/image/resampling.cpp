#include "framework/io/image/resampling.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <span>
#include <vector>

#include "framework/io/image/colour_spaces.hpp"
#include "framework/io/image/resize.hpp"

namespace framework {
namespace {

// For each new place along an axis, `per_place` old ones with weights that add up to 1.
struct Taps {
  struct Tap {
    int index;
    float weight;
  };

  int per_place;
  std::vector<Tap> taps;

  // Adds the next place: the old ones from `first` on, each with weight(old), at the index locate(old).
  template <class Weight, class Locate>
  void Add(int first, const Weight& weight, const Locate& locate) {
    double sum = 0;
    for (int old = first; old < first + per_place; ++old) sum += weight(old);
    for (int old = first; old < first + per_place; ++old)
      taps.push_back({locate(old), static_cast<float>(weight(old) / sum)});
  }
  int places() const { return static_cast<int>(taps.size()) / per_place; }
  const Tap* Of(int place) const { return &taps[static_cast<std::size_t>(place) * per_place]; }
};

// Keys, 1981, with a = -0.75.
double Cubic(double distance) {
  constexpr double kA = -0.75;
  const double x = std::abs(distance);
  return x <= 1 ? ((kA + 2) * x - kA - 3) * x * x + 1 : kA * (((x - 5) * x + 8) * x - 4);
}

double Lanczos(double distance) {
  const double angle = std::numbers::pi * distance;
  return std::abs(angle) < 1e-6 ? 1 : 4 * std::sin(angle) * std::sin(angle / 4) / (angle * angle);
}

// With kArea and an image that grows along either axis, a new pixel takes the two old ones where it starts.
Taps TapsFor(Interpolation method, int old_size, int new_size, bool grows) {
  const double step = static_cast<double>(old_size) / new_size;
  const auto inside = [&](int old) { return std::clamp(old, 0, old_size - 1); };
  const int covered = grows ? 2 : static_cast<int>(std::ceil(step)) + 1;
  Taps taps{.per_place = method == Interpolation::kNearest ? 1
                         : method == Interpolation::kArea  ? covered
                         : method == Interpolation::kCubic ? 4
                                                           : 8};
  for (int place = 0; place < new_size; ++place) {
    const auto start = static_cast<int>(std::int64_t{place} * old_size / new_size);
    if (method == Interpolation::kNearest) {
      taps.Add(start, [](int) { return 1.0; }, inside);
    } else if (method == Interpolation::kArea) {
      const double low = place * step;
      const auto share = [&](int old) {
        const double end = grows && old > start ? low + step : std::min(old + 1.0, low + step);
        return std::max(end - std::max<double>(old, low), 0.0);
      };
      taps.Add(start, share, inside);
    } else {
      const double centre = (place + 0.5) * step - 0.5;
      const auto kernel = method == Interpolation::kCubic ? Cubic : Lanczos;
      taps.Add(
          static_cast<int>(std::floor(centre)) + 1 - taps.per_place / 2, [&](int old) { return kernel(old - centre); },
          inside);
    }
  }
  return taps;
}

void Filter(const Image& from, const Taps& rows, const Taps& columns, Image& to) {
  to.Reshape(from.channels, rows.places(), columns.places());
  std::vector<float> blended(from.row_size());
  for (int y = 0; y < to.height; ++y) {
    std::ranges::fill(blended, 0.F);
    for (const auto [index, weight] : std::span(rows.Of(y), rows.per_place)) {
      const std::uint8_t* row = from.row(index);
      for (std::size_t i = 0; i < blended.size(); ++i) blended[i] += weight * static_cast<float>(row[i]);
    }
    std::uint8_t* out = to.row(y);
    for (int x = 0; x < to.width; ++x) {
      for (int c = 0; c < from.channels; ++c) {
        float sum = 0;
        for (const auto [index, weight] : std::span(columns.Of(x), columns.per_place)) {
          sum += weight * blended[std::int64_t{index} * from.channels + c];
        }
        *out++ = ToByte(sum);
      }
    }
  }
}

}  // namespace

void Resample(const Image& from, int height, int width, Interpolation method, Image& to) {
  if (method == Interpolation::kLinear) return Resize(from, from.whole(), height, width, to);
  to.Reshape(from.channels, height, width);  // Checks the size.
  const bool grows = height > from.height || width > from.width;
  Filter(from, TapsFor(method, from.height, height, grows), TapsFor(method, from.width, width, grows), to);
}

void GaussianBlur(int radius, float sigma, Image& image) {
  const auto taps_for = [&](int size) {
    Taps taps{.per_place = 2 * radius + 1};
    for (int place = 0; place < size; ++place) {
      taps.Add(
          place - radius, [&](int old) { return std::exp(-std::pow((old - place) / double{sigma}, 2) / 2); },
          [&](int old) { return Reflect(old, size); });
    }
    return taps;
  };
  const Image sharp = image;
  Filter(sharp, taps_for(sharp.height), taps_for(sharp.width), image);
}

int Reflect(int index, int size) {
  const int period = std::max(2 * size - 2, 1);
  const int place = std::abs(index) % period;
  return place < size ? place : period - place;
}

}  // namespace framework
