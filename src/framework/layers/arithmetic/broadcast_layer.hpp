// The base of Scale and Bias, which combine their first bottom with an operand that is a parameter or a second bottom.
// The operand's shape has to match the bottom's axes from `axis` on, and it is broadcast along all the other axes.
#pragma once

#include <string>

#include "framework/kit/domains.hpp"
#include "framework/kit/portable_layer.hpp"

namespace framework {

class BroadcastLayer : public PortableLayer {
 public:
  Arity arity() const final { return {.min_bottoms = 1, .max_bottoms = 2, .min_tops = 1, .max_tops = 1}; }
  void Reshape(const Blobs& bottom, const Blobs& top) final;

 protected:
  // Checks the fields `axis` and `num_axes`, and returns the operand's shape. `message` is the name of their message,
  // for errors.
  Shape SetUpOperand(std::string message, int axis, int num_axes, const Blobs& bottom);

  Blob& BroadcastOperand(const Blobs& bottom) const { return bottom.size() == 2 ? *bottom[1] : *blobs()[0]; }
  // Returns the domain of a blob shaped like the first bottom, with a channel for each element of the operand.
  Channels DomainOf(const Blob& blob, Device device) const;
  Traits TraitsReading(Reads reads) const;
  // Whether the operand is a parameter with one value for each channel.
  bool per_channel() const { return per_channel_; }

 private:
  int FirstAxis(const Blob& bottom, bool scalar) const;

  std::string message_;
  int stated_axis_ = 1;
  bool per_channel_ = false;
  bool per_plane_ = false;  // The operand has one value for each channel of each item, as a gate has.
  Extent plain_extent_;
};

}  // namespace framework
