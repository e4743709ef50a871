#include "framework/compute/joiner.hpp"

#include <utility>

#include "framework/compute/host_kernels.hpp"
#include "framework/compute/memory_order.hpp"
#include "framework/core/buffer.hpp"
#include "framework/kit/launch.hpp"

namespace framework {

void Joiner::JoinData(Device device, const Blobs& parts, int axis, Blob& whole) {
  Move(device, Side::kData, true, whole, axis, parts);
}

void Joiner::JoinDiffs(Device device, const Blobs& parts, int axis, Blob& whole) {
  Move(device, Side::kDiff, true, whole, axis, parts);
}

void Joiner::CutData(Device device, const Blob& whole, int axis, const Blobs& parts) {
  Move(device, Side::kData, false, whole, axis, parts);
}

void Joiner::CutDiff(Device device, const Blob& whole, int axis, const Blobs& parts, const std::vector<bool>& wanted) {
  Move(device, Side::kDiff, false, whole, axis, parts, &wanted);
}

void Joiner::Move(Device device, Side side, bool to_whole, const Blob& whole, int axis, const Blobs& parts,
                  const std::vector<bool>* wanted) {
  if (whole.count() == 0) return;
  const auto address = [&](const Blob& blob, bool written) {
    Buffer& buffer = side == Side::kData ? *blob.data_buffer() : *blob.diff_buffer();
    // One kernel serves both directions, so it takes mutable pointers, but it writes only the destination.
    return written ? buffer.Overwrite(device) : const_cast<void*>(buffer.Read(device));
  };

  const std::int64_t inner = StrideOf(whole, axis, device);
  std::vector<JoinedPart> entries;
  entries.reserve(parts.size());
  std::int64_t width = 0;
  bool wide = true;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    const bool moved = wanted == nullptr || (*wanted)[i];
    entries.push_back({width, parts[i]->shape(axis) * inner, moved ? address(*parts[i], !to_whole) : nullptr});
    width += entries.back().width;
    wide = wide && width % kWide == 0;
  }

  constexpr std::int64_t kFewestRows = 32;  // The threads share the rows.
  const std::int64_t rows = whole.count() / width;
  if (device == Device::kCpu && whole.format(device).type == DataType::kFloat && rows >= kFewestRows &&
      width >= 2 * kWide) {
    return cpu::MoveParts(entries, static_cast<float*>(address(whole, to_whole)), rows, width, to_whole);
  }
  const auto table = (side == Side::kData ? data_table_ : diff_table_).Publish(device, std::move(entries));
  WithType(whole.format(device).type, [&]<class T>() {
    auto* array = static_cast<T*>(address(whole, to_whole));
    if (wide) {
      Launch(device, Indices{whole.count() / kWide, kWide}, MoveParts<T, kWide>{table, array, width, to_whole});
    } else {
      Launch(device, Indices{whole.count()}, MoveParts<T, 1>{table, array, width, to_whole});
    }
  });
}

}  // namespace framework
