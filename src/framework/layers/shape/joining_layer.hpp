// The base of Concat and Slice. The forward pass of each is the backward pass of the other.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>

#include "framework/compute/channel_mover.hpp"
#include "framework/kit/portable_layer.hpp"

namespace framework {

class JoiningLayer : public PortableLayer {
  // Converting a format costs a launch for each blob. With more parts than this, the layer asks for plain fp32, so that
  // the net converts the one joined blob instead.
  static constexpr int kMostFormattedParts = 64;

  Traits traits() const final {
    const bool any_format = std::max(param().bottom_size(), param().top_size()) <= kMostFormattedParts;
    return {.types = any_format ? Types::kAny : Types::kFloat,
            .layouts = any_format ? Layouts::kAny : Layouts::kPlain,
            .backward_reads = Reads::kNothing,
            .replayable = true};
  }

 protected:
  // Returns whether the parts are channels that do not fill whole packs. The Joiner would move those one by one.
  static bool AreRaggedChannels(Device device, const Blobs& parts, int axis) {
    return axis == 1 && parts[0]->format(device).layout == Layout::kChannelsLast &&
           std::ranges::any_of(parts, [](const Blob* part) { return part->channels() % kWide != 0; });
  }

  // Returns the axis that `fields` names, either in `axis` or in the deprecated field `old_name`.
  template <class Fields>
  int ChosenAxis(const char* message, const Fields& fields, const char* old_name, bool has_old, std::uint32_t old,
                 const Blob& blob) const {
    const std::string field = Text(message, '.', has_old ? old_name : "axis");
    if (has_old && fields.has_axis()) FailField(field, " is given beside axis; keep one");
    return Axis(field, has_old ? static_cast<int>(std::min<std::uint32_t>(old, kUnlimited)) : fields.axis(), blob);
  }
};

}  // namespace framework
