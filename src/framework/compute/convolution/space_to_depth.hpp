// The first convolution of a net, made fit for tensor cores, which want channels in multiples of 8.
//
// With stride s, each s x s block of pixels becomes one pixel with s^2 times the channels, and the filters likewise.
// The same sums are then a convolution with stride 1: 7 x 7 over 3 channels turns into 4 x 4 over 16.
#pragma once

#include "framework/compute/convolution/convolver.hpp"
#include "framework/compute/weight_cache.hpp"

namespace framework {

// Takes the place of a Convolver's passes. Images and weights are plain fp32; y has the convolver's format.
class SpaceToDepth {
 public:
  static bool Suits(const ConvolutionGeometry& geometry);
  static std::int64_t PackedBytes(const Convolver& convolver);  // Of the images.

  // Returns the convolver that turns images() and Weights() into y.
  Convolver Pack(const Convolver& convolver, const Blob& x);
  Blob& images() { return images_; }
  const Blob& Weights(const Convolver& convolver, const Blob& master);

  void BackwardData(const Convolver& convolver, Buffer& dy, const Blob& master, Blob& x);
  // Adds to the master's diff. It reads the images that were last packed.
  void BackwardFilter(const Convolver& convolver, Buffer& dy, Blob& master);

 private:
  Blob images_;
  Blob weights_;
  Blob weights_gradient_;
  Derivation derivation_;
};

}  // namespace framework
