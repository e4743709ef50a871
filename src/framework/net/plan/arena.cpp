#include "framework/net/plan/arena.hpp"

#include <algorithm>
#include <iterator>
#include <map>
#include <set>
#include <utility>

#include "framework/core/memory.hpp"
#include "framework/kit/portable.hpp"

namespace framework {
namespace {

// A best-fit allocator of offsets, whose space grows at its end.
class OffsetAllocator {
 public:
  std::size_t size() const { return size_; }

  std::size_t Allocate(std::size_t bytes) {
    std::size_t start = size_;
    if (const auto best = by_size_.lower_bound({bytes, 0}); best != by_size_.end()) {
      start = best->second;
    } else if (!holes_.empty() && holes_.rbegin()->first + holes_.rbegin()->second == size_) {
      start = holes_.rbegin()->first;
    }
    if (const std::size_t room = RemoveHole(start); room > bytes) AddHole(start + bytes, room - bytes);
    size_ = std::max(size_, start + bytes);
    return start;
  }

  void Free(std::size_t start, std::size_t bytes) {
    bytes += RemoveHole(start + bytes);
    if (const auto after = holes_.lower_bound(start); after != holes_.begin()) {
      if (const auto [before, room] = *std::prev(after); before + room == start) {
        start = before;
        bytes += RemoveHole(before);
      }
    }
    AddHole(start, bytes);
  }

 private:
  void AddHole(std::size_t start, std::size_t bytes) {
    holes_.emplace(start, bytes);
    by_size_.emplace(bytes, start);
  }
  // Returns the hole's size, or 0 if none starts there.
  std::size_t RemoveHole(std::size_t start) {
    const auto hole = holes_.extract(start);
    if (hole.empty()) return 0;
    by_size_.erase({hole.mapped(), start});
    return hole.mapped();
  }

  std::size_t size_ = 0;
  std::map<std::size_t, std::size_t> holes_;  // This maps each hole's start to its size.
  std::set<std::pair<std::size_t, std::size_t>> by_size_;
};

}  // namespace

Arena::Arena(std::vector<LiveRange> ranges) : ranges_(std::move(ranges)), memory_(std::make_shared<Memory>()) {
  std::ranges::stable_sort(ranges_, {}, &LiveRange::first);
  LayOut();
}

bool Arena::Refit() {
  if (std::ranges::all_of(ranges_, [this](const LiveRange& range) { return Holds(*range.buffer); })) return false;
  LayOut();
  return true;
}

void Arena::Dissolve() const {
  for (const LiveRange& range : ranges_) {
    range.buffer->Clear();
    range.buffer->MoveTo(std::make_shared<Memory>(), 0, /*fixed=*/false);
  }
}

void Arena::LayOut() {
  OffsetAllocator space;
  // This maps a buffer's last use to its start and size.
  std::multimap<int, std::pair<std::size_t, std::size_t>> places;
  for (LiveRange& range : ranges_) {
    for (; !places.empty() && places.begin()->first < range.first; places.erase(places.begin())) {
      space.Free(places.begin()->second.first, places.begin()->second.second);
    }
    Buffer& buffer = *range.buffer;
    range.count = std::max(range.count, buffer.count());
    const std::size_t needed = std::max<std::size_t>(range.count * SizeOf(buffer.format(Device::kGpu).type), 1);
    const std::size_t bytes = CeilDiv(needed, kAlignment) * kAlignment;
    const std::size_t start = space.Allocate(bytes);
    places.emplace(range.last, std::pair(start, bytes));

    // MoveTo takes the buffer's present size as its capacity, so give it the largest size while it moves.
    const Extent extent = buffer.extent();
    buffer.Clear();
    buffer.Resize({.outer = range.count});
    buffer.MoveTo(memory_, static_cast<std::int64_t>(start / sizeof(float)), /*fixed=*/true);
    buffer.Resize(extent);
  }
  bytes_ = space.size();
  memory_->set_reserved(bytes_);
}

}  // namespace framework
