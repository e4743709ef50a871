#include "framework/compute/channel_mover.hpp"

#include <cstddef>
#include <type_traits>
#include <utility>

#include "framework/compute/host_kernels.hpp"
#include "framework/core/buffer.hpp"
#include "framework/kit/launch.hpp"

namespace framework {
namespace {

using Side = const std::shared_ptr<Buffer>& (Blob::*)() const;

std::int64_t ChannelsIn(const Blobs& blobs) {
  std::int64_t channels = 0;
  for (const Blob* blob : blobs) channels += blob->channels();
  return channels;
}

std::vector<ChannelSource> ShuffledSources(Device device, Side side, const Blobs& from, std::int64_t groups) {
  const std::int64_t channels = ChannelsIn(from);
  const std::int64_t in_group = channels / groups;
  std::vector<ChannelSource> sources(channels);
  std::int64_t joined = 0;
  for (const Blob* blob : from) {
    const auto* array = static_cast<const std::byte*>((blob->*side)()->Read(device));
    const std::size_t size = SizeOf(blob->format(device).type);
    for (std::int64_t channel = 0; channel < blob->channels(); ++channel, ++joined) {
      sources[joined % in_group * groups + joined / in_group] = {array + channel * size, blob->channels()};
    }
  }
  return sources;
}

void Gather(Device device, Side side, const ChannelSource* sources, const Blobs& to, const std::vector<bool>& wanted) {
  for (std::size_t i = 0; i < to.size(); sources += to[i++]->channels()) {
    const Blob& blob = *to[i];
    if (!wanted[i] || blob.count() == 0) continue;
    if (device == Device::kCpu && blob.format(device).type == DataType::kFloat) {
      cpu::GatherChannels({sources, sources + blob.channels()}, blob.count() / blob.channels(),
                          static_cast<float*>((blob.*side)()->Overwrite(device)));
      continue;
    }
    WithType(blob.format(device).type, [&]<class T>() {
      using Word = std::conditional_t<sizeof(T) == 2, std::uint16_t, std::uint32_t>;
      const std::int64_t period = Channels{{.channels = blob.channels()}}.Period(kWide);
      const GatherChannels<Word> kernel{sources, Divisor(blob.channels()), Divisor(period / kWide), blob.count(),
                                        static_cast<Word*>((blob.*side)()->Overwrite(device))};
      Launch(device, kernel.Domain(), kernel);
    });
  }
}

}  // namespace

void ChannelMover::Forward(Device device, const Blobs& bottom, std::int64_t groups, const Blobs& top) {
  const auto table = forward_table_.Publish(device, ShuffledSources(device, &Blob::data_buffer, bottom, groups));
  Gather(device, &Blob::data_buffer, table.entries, top, std::vector<bool>(top.size(), true));
}

// Transposing the matrix of channels once more undoes the shuffle.
void ChannelMover::Backward(Device device, const Blobs& top, std::int64_t groups,
                            const std::vector<bool>& propagate_down, const Blobs& bottom) {
  const auto rows = Max<std::int64_t>(ChannelsIn(top) / groups, 1);
  const auto table = backward_table_.Publish(device, ShuffledSources(device, &Blob::diff_buffer, top, rows));
  Gather(device, &Blob::diff_buffer, table.entries, bottom, propagate_down);
}

}  // namespace framework
