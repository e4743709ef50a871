// The base of Scale and Bias: layers that line an operand up with their first bottom at an axis, and repeat it along
// the axes before and after. The operand is a parameter or a second bottom.
#pragma once

#include <string>

#include "framework/kit/portable_layer.hpp"

namespace framework {

class BroadcastLayer : public PortableLayer {
 public:
  Arity arity() const final { return {.min_bottoms = 1, .max_bottoms = 2, .min_tops = 1, .max_tops = 1}; }
  void Reshape(const Blobs& bottom, const Blobs& top) final;

 protected:
  // Takes `axis` and `num_axes` from the message named `message`. Returns the shape of the operand.
  Shape LineUp(std::string message, int axis, int num_axes, const Blobs& bottom);

  Blob& BroadcastOperand(const Blobs& bottom) const { return bottom.size() == 2 ? *bottom[1] : *blobs()[0]; }
  // The first bottom as it lies in memory, with the operand's elements as channels.
  Extent ExtentOf(const Blob& blob, Device device) const;
  Traits TraitsReading(Reads reads) const;
  // Whether the operand is a parameter with one value for each channel.
  bool per_channel() const { return per_channel_; }

 private:
  int FirstAxis(const Blob& bottom, bool scalar) const;

  std::string message_;
  int stated_axis_ = 1;
  bool per_channel_ = false;
  Extent plain_extent_;
};

}  // namespace framework
