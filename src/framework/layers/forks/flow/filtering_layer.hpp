// The base of Resample and Downsample, which resize (N, C, H, W) to a stated size, or to that of a second bottom. As in
// FlowNet, they pass no gradient back.
#pragma once

#include <array>

#include "framework/kit/portable_layer.hpp"
#include "framework/layers/forks/flow/filtering.hpp"
#include "framework/layers/vision/images.hpp"

namespace framework {

class FilteringLayer : public PortableLayer {
 protected:
  explicit FilteringLayer(bool skips_nan) : skips_nan_(skips_nan) {}

  virtual std::array<std::int64_t, 2> StatedSize() const = 0;  // The height and the width.
  virtual std::array<FilterAxis, 2> AxesBetween(const Blob& bottom, const Blob& top) const = 0;

 private:
  static constexpr std::int64_t kLongestSide = 1 << 24;

  Arity arity() const final { return {1, 2, 1, 1}; }
  Traits traits() const final { return {.backward_reads = Reads::kNothing, .replayable = true}; }
  bool HasGradient(int /*bottom*/) const final { return false; }

  void Reshape(const Blobs& bottom, const Blobs& top) final {
    for (int i = 0; i < std::ssize(bottom); ++i) {
      const Blob& maps = *bottom[i];
      if (maps.num_axes() == 4 && maps.count(2) > 0 && Max(maps.height(), maps.width()) <= kLongestSide) continue;
      Fail(Describe(bottom, i), " has to be N x C x H x W, with sides of 1 to ", kLongestSide);
    }
    const auto [height, width] =
        bottom.size() == 2 ? std::array{bottom[1]->height(), bottom[1]->width()} : StatedSize();
    if (Min(height, width) < 1 || Max(height, width) > kLongestSide) {
      Fail("its top is to be ", height, " x ", width, "; state sides of 1 to ", kLongestSide,
           ", or give a second bottom of the size");
    }
    top[0]->Reshape({bottom[0]->num(), bottom[0]->channels(), height, width});
  }

  void Forward(Device device, const Blobs& bottom, const Blobs& top) final {
    const auto [rows, columns] = AxesBetween(*bottom[0], *top[0]);
    Launch(device, Indices{top[0]->count(), 16},
           FilterMaps{ImagesOf(*bottom[0], device), ImagesOf(*top[0], device), rows, columns, skips_nan_,
                      bottom[0]->data(device), top[0]->mutable_data(device)});
  }

  bool skips_nan_;
};

}  // namespace framework
