// Joining, shuffling and cutting the channels of channels-last blobs, in one pass and for any numbers of channels.
#pragma once

#include <cstdint>
#include <vector>

#include "framework/blob.hpp"
#include "framework/compute/table.hpp"
#include "framework/kit/divisor.hpp"
#include "framework/kit/domains.hpp"
#include "framework/kit/lanes.hpp"

namespace framework {

// Where one channel of a result comes from.
struct ChannelSource {
  const void* first;   // The value of the first pixel.
  std::int64_t pitch;  // The distance to that of the next.

  bool operator==(const ChannelSource&) const = default;
};

// A thread stores the same pack of a few periods, as Channels::Period has them, so it looks up its lanes' sources once.
// It runs over Domain(). A Word has the size of an element.
template <class Word>
struct GatherChannels {
  static constexpr int kPeriods = 4;

  const ChannelSource* sources;
  Divisor channels;
  Divisor packs;  // The packs in a period.
  std::int64_t count;
  Word* to;

  HOST_DEVICE std::int64_t period() const { return packs.value() * kWide; }
  Indices Domain() const {
    return {CeilDiv(count, kPeriods * period()) * packs.value(), std::int64_t{kPeriods} * kWide};
  }

  HOST_DEVICE void operator()(std::int64_t run) const {
    const std::int64_t column = packs.TakeFrom(run) * kWide;
    const std::int64_t first = run * kPeriods * period() + column;
    std::int64_t pixels_in_period = period();
    channels.TakeFrom(pixels_in_period);
    std::int64_t pixel = first;
    std::int64_t channel = channels.TakeFrom(pixel);
    const bool is_whole = first + (kPeriods - 1) * period() + kWide <= count;
    Pack<Word, kWide> gathered[kPeriods];
    UNROLL
    for (int j = 0; j < kWide; ++j) {
      const ChannelSource source = sources[channel];
      const Word* from = static_cast<const Word*>(source.first) + pixel * source.pitch;
      UNROLL
      for (int k = 0; k < kPeriods; ++k) {
        if (is_whole || first + k * period() + j < count)
          gathered[k].element[j] = from[k * pixels_in_period * source.pitch];
      }
      if (++channel == channels.value()) {
        channel = 0;
        ++pixel;
      }
    }
    UNROLL
    for (int k = 0; k < kPeriods; ++k) {
      const std::int64_t index = first + k * period();
      if (is_whole) {
        Store(to + index, gathered[k]);
        continue;
      }
      UNROLL
      for (int j = 0; j < kWide; ++j) {
        if (index + j < count) to[index + j] = gathered[k].element[j];
      }
    }
  }
};

// The bottoms are joined, the channels are shuffled as ChannelShuffleRole says, and the tops get them in turn. All the
// blobs have one channels-last format.
class ChannelMover {
 public:
  void Forward(Device device, const Blobs& bottom, std::int64_t groups, const Blobs& top);
  void Backward(Device device, const Blobs& top, std::int64_t groups, const std::vector<bool>& propagate_down,
                const Blobs& bottom);

 private:
  Table<ChannelSource> forward_table_;
  Table<ChannelSource> backward_table_;
};

}  // namespace framework
