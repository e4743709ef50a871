#include "framework/layers/arithmetic/broadcast_layer.hpp"

#include <algorithm>
#include <utility>

#include "framework/compute/planes.hpp"

namespace framework {

Shape BroadcastLayer::SetUpOperand(std::string message, int axis, int num_axes, const Blobs& bottom) {
  message_ = std::move(message);
  stated_axis_ = axis;
  per_plane_ = bottom.size() == 2 && axis == 0 && bottom[1]->num_axes() == 2;
  if (bottom.size() == 2) return bottom[1]->shape();

  per_channel_ = axis == 1 && num_axes == 1;
  const int first = FirstAxis(*bottom[0], num_axes == 0);
  const int available = bottom[0]->num_axes() - first;
  if (num_axes < -1 || num_axes > available) {
    FailField(message_ + ".num_axes", " is ", num_axes, ", but ", Describe(bottom, 0), " has ", available,
              " from axis ", first, " on; use -1 for all of them");
  }
  const auto start = bottom[0]->shape().begin() + first;
  return {start, start + (num_axes == -1 ? available : num_axes)};
}

void BroadcastLayer::Reshape(const Blobs& bottom, const Blobs& top) {
  const Blob& x = *bottom[0];
  const Blob& operand = BroadcastOperand(bottom);
  const int first = FirstAxis(x, operand.num_axes() == 0);
  const int end = first + operand.num_axes();
  if (end > x.num_axes() || !std::equal(x.shape().begin() + first, x.shape().begin() + end, operand.shape().begin())) {
    Fail(bottom.size() == 2 ? Describe(bottom, 1) : Text("the parameter (", ToString(operand.shape()), ')'),
         " does not line up with ", Describe(bottom, 0), " at axis ", first);
  }
  plain_extent_ = {.outer = x.count(0, first), .channels = x.count(first, end), .inner = x.count(end)};
  for (const auto& parameter : blobs()) {
    if (parameter->count() == plain_extent_.channels) continue;
    Fail(Describe(bottom, 1), " no longer matches the bias (", ToString(parameter->shape()), ')');
  }
  top[0]->ReshapeLike(x);
}

Channels BroadcastLayer::DomainOf(const Blob& blob, Device device) const {
  if (per_channel_) return {blob.ExtentAround(1, device)};
  if (blob.format(device).layout == Layout::kPlain) return {plain_extent_};
  if (blob.num_axes() < 2 || plain_extent_.channels != blob.count(0, 2)) {
    Fail("its second bottom no longer has the two axes that the net was built with; build the net for the new shape");
  }
  return PlanesOf(blob, device);
}

Traits BroadcastLayer::TraitsReading(Reads reads) const {
  return {.types = Types::kAny,
          .layouts = per_channel_ || per_plane_ ? Layouts::kAny : Layouts::kPlain,
          .formatted_bottoms = 1,
          .backward_reads = reads,
          .in_place = true,
          .replayable = true};
}

int BroadcastLayer::FirstAxis(const Blob& bottom, bool scalar) const {
  return scalar ? 0 : Axis(message_ + ".axis", stated_axis_, bottom);
}

}  // namespace framework
