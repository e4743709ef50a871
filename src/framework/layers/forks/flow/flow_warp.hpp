// The kernels of FlowWarp.
#pragma once

#include <cstdint>

#include "framework/kit/domains.hpp"

namespace framework {

// The four pixels around the point that a pixel's flow leads to, as indices into a plane.
struct WarpSample {
  bool is_inside;
  std::int64_t corner[2][2];  // By row and column.
  float down;                 // These are the point's distances from the first corner.
  float across;

  HOST_DEVICE static WarpSample Of(const Images& images, const float* flow, std::int64_t image, std::int64_t pixel) {
    const std::int64_t area = std::int64_t{images.height} * images.width;
    const float* own = flow + 2 * image * area + pixel;
    const float x = static_cast<float>(TakeCoordinate(pixel, images.width)) + own[0];
    const float y = static_cast<float>(pixel) + own[area];
    if (!(x >= 0 && y >= 0 && x < static_cast<float>(images.width) && y < static_cast<float>(images.height))) return {};
    const auto left = static_cast<std::int64_t>(x);
    const auto top = static_cast<std::int64_t>(y);
    const auto right = Min<std::int64_t>(left + 1, images.width - 1);
    const std::int64_t upper = top * images.width;
    const std::int64_t lower = Min<std::int64_t>(top + 1, images.height - 1) * images.width;
    return {true,
            {{upper + left, upper + right}, {lower + left, lower + right}},
            y - static_cast<float>(top),
            x - static_cast<float>(left)};
  }

  HOST_DEVICE float AlongRow(const float* plane, int row) const {
    return (1 - across) * plane[corner[row][0]] + across * plane[corner[row][1]];
  }
  HOST_DEVICE float DownColumn(const float* plane, int column) const {
    return (1 - down) * plane[corner[0][column]] + down * plane[corner[1][column]];
  }
};

// Runs over Indices, one for each pixel of each image.
struct WarpByFlow {
  Images images;
  const float* x;
  const float* flow;
  float fill;
  float* y;

  HOST_DEVICE void operator()(std::int64_t image) const {
    const std::int64_t pixel = TakeCoordinate(image, std::int64_t{images.height} * images.width);
    const WarpSample sample = WarpSample::Of(images, flow, image, pixel);
    for (std::int64_t channel = 0; channel < images.channels; ++channel) {
      const std::int64_t start = images.PlaneStart(image, channel);
      y[start + pixel] = !sample.is_inside ? fill
                                           : (1 - sample.down) * sample.AlongRow(x + start, 0) +
                                                 sample.down * sample.AlongRow(x + start, 1);
    }
  }
};

// Runs over Indices, one for each pixel of each image.
struct WarpFlowGradient {
  Images images;
  const float* x;
  const float* flow;
  const float* dy;
  float* d_flow;

  HOST_DEVICE void operator()(std::int64_t image) const {
    const std::int64_t area = std::int64_t{images.height} * images.width;
    const std::int64_t pixel = TakeCoordinate(image, area);
    const WarpSample sample = WarpSample::Of(images, flow, image, pixel);
    float across = 0;
    float down = 0;
    for (std::int64_t channel = 0; sample.is_inside && channel < images.channels; ++channel) {
      const std::int64_t start = images.PlaneStart(image, channel);
      across += dy[start + pixel] * (sample.DownColumn(x + start, 1) - sample.DownColumn(x + start, 0));
      down += dy[start + pixel] * (sample.AlongRow(x + start, 1) - sample.AlongRow(x + start, 0));
    }
    d_flow[2 * image * area + pixel] = across;
    d_flow[(2 * image + 1) * area + pixel] = down;
  }
};

// Any number of pixels may lead to one place. This adds their gradients to `dx`, and runs over Indices: one for each
// plane, which keeps the order of the sums the same on every run, or on a GPU one for each element.
struct WarpImageGradient {
  Images images;
  const float* flow;
  const float* dy;
  float* dx;
  bool by_planes;

  HOST_DEVICE void operator()(std::int64_t plane) const {
    const std::int64_t area = std::int64_t{images.height} * images.width;
    const std::int64_t first = by_planes ? 0 : TakeCoordinate(plane, area);
    for (std::int64_t pixel = first; pixel < (by_planes ? area : first + 1); ++pixel) {
      const WarpSample sample = WarpSample::Of(images, flow, plane / images.channels, pixel);
      if (!sample.is_inside) continue;
      for (int row = 0; row < 2; ++row) {
        const float gradient = dy[plane * area + pixel] * (row == 0 ? 1 - sample.down : sample.down);
        Add(gradient * (1 - sample.across), dx + plane * area + sample.corner[row][0]);
        Add(gradient * sample.across, dx + plane * area + sample.corner[row][1]);
      }
    }
  }

  HOST_DEVICE static void Add(float term, float* sum) {
#ifdef __CUDA_ARCH__
    atomicAdd(sum, term);
#else
    *sum += term;
#endif
  }
};

}  // namespace framework
