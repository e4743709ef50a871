// A step can have thousands of small tops. Lying side by side, they cost two allocations between them.
#include <algorithm>
#include <utility>

#include "framework/core/memory.hpp"
#include "framework/net/plan/passes.hpp"

namespace framework {
namespace {

std::int64_t AlignedCount(const Blob& blob) {
  constexpr std::int64_t kAlignedFloats = kAlignment / sizeof(float);
  return CeilDiv(blob.count(), kAlignedFloats) * kAlignedFloats;
}

}  // namespace

void MarkManyTops(Plan& plan) {
  constexpr std::size_t kMostSeparateTops = 64;
  for (Step& step : plan.steps) {
    step.packs_tops = step.tops.size() > kMostSeparateTops && step.traits.replayable &&
                      !step.traits.tops_alias_bottom && !step.tops_alias;
  }
}

void PackSideBySide(const Blobs& blobs) {
  for (const auto side : {&Blob::data_buffer, &Blob::diff_buffer}) {
    const auto memory_of = [side](const Blob* blob) { return (blob->*side)()->memory().get(); };
    if (std::ranges::count(blobs, memory_of(blobs.front()), memory_of) == std::ssize(blobs)) continue;
    std::int64_t total = 0;
    for (const Blob* blob : blobs) total += AlignedCount(*blob);
    const auto memory = std::make_shared<Memory>(total * sizeof(float));
    std::int64_t offset = 0;
    for (const Blob* blob : blobs) {
      (blob->*side)()->MoveTo(memory, std::exchange(offset, offset + AlignedCount(*blob)), /*fixed=*/true);
    }
  }
}

}  // namespace framework
