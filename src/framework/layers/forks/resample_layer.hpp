// The base of the layers that change the height and width of (N, C, H, W) feature maps. resample_kernels.hpp
// says what a Rule is.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "framework/kit/portable_layer.hpp"
#include "framework/layers/forks/resample_kernels.hpp"
#include "framework/layers/vision/images.hpp"

namespace framework {

template <class Rule>
class ResampleLayer : public PortableLayer {
 protected:
  // Returns the rule for axis 2, the rows, or for axis 3, the columns.
  virtual Rule RuleFor(const Blobs& bottom, int axis) const = 0;

  Arity arity() const override { return {.min_bottoms = 1, .max_bottoms = 2, .min_tops = 1, .max_tops = 1}; }
  Traits traits() const override {
    return {.types = Types::kAny, .layouts = Layouts::kAny, .backward_reads = Reads::kNothing, .replayable = true};
  }
  bool HasGradient(int bottom) const final { return bottom == 0; }

  void Reshape(const Blobs& bottom, const Blobs& top) final {
    for (int i = 0; i < std::ssize(bottom); ++i) {
      if (bottom[i]->num_axes() != 4 || bottom[i]->count(2) == 0) Fail(Describe(bottom, i), " has to be N x C x H x W");
      CheckedSize(std::max(bottom[i]->height(), bottom[i]->width()));
    }
    rows_ = RuleFor(bottom, 2);
    columns_ = RuleFor(bottom, 3);
    top[0]->Reshape({bottom[0]->num(), bottom[0]->channels(), rows_.new_size, columns_.new_size});
  }

  void Forward(Device device, const Blobs& bottom, const Blobs& top) override {
    Run(device, false, *bottom[0], *top[0]);
  }
  void Backward(Device device, const Blobs& top, const std::vector<bool>& /*propagate_down*/,
                const Blobs& bottom) override {
    Run(device, true, *top[0], *bottom[0]);
  }

  int CheckedSize(std::int64_t size) const {
    constexpr std::int64_t kLongestSide = 1 << 24;
    if (size < 1 || size > kLongestSide) Fail("a side of ", size, " pixels is asked for; use 1 to ", kLongestSide);
    return static_cast<int>(size);
  }

 private:
  void Run(Device device, bool backward, const Blob& in, Blob& out) const {
    WithType(out.format(device).type, [&]<class T>() {
      Launch(device, ImagesOf(out, device),
             ResampleMaps<T, Rule>{rows_, columns_, backward, ImagesOf(in, device),
                                   backward ? in.diff<T>(device) : in.data<T>(device),
                                   backward ? out.mutable_diff<T>(device) : out.mutable_data<T>(device)});
    });
  }

  Rule rows_{};
  Rule columns_{};
};

}  // namespace framework
