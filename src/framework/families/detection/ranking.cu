// All the lists go through one radix sort, with the list's number above the score in each key. So the work spreads over
// the whole GPU, whether there is one long list or thousands of short ones. The sort is stable, which settles ties.
#include <cub/device/device_radix_sort.cuh>

#include <bit>
#include <cstddef>

#include "framework/core/memory.hpp"
#include "framework/families/detection/ranking.hpp"
#include "framework/kit/gpu/loops.cuh"
#include "framework/kit/workspace.hpp"

namespace framework::detection {
namespace {

constexpr std::uint32_t kNoCandidate = 0xFFFFFFFF;

// This kernel runs over Indices, one for each score, and writes its sort key.
struct MakeKeys {
  ScoreLists lists;
  std::uint64_t* keys;
  int* indices;

  __device__ void operator()(std::int64_t i) const {
    std::int64_t list = i;
    const std::int64_t index = TakeCoordinate(list, lists.length());
    const float score = lists.At(list, index);
    keys[i] = static_cast<std::uint64_t>(list) << 32 | (score > lists.threshold ? DescendingKey(score) : kNoCandidate);
    indices[i] = static_cast<int>(index);
  }
};

// This kernel runs over Indices, one for each sorted key. The thread at a list's last candidate writes the list's
// count.
struct CountCandidates {
  const std::uint64_t* sorted_keys;
  RankedLists ranked;
  int most;

  __device__ bool IsCandidate(std::int64_t i) const {
    return static_cast<std::uint32_t>(sorted_keys[i]) != kNoCandidate;
  }

  __device__ void operator()(std::int64_t i) const {
    std::int64_t list = i;
    const std::int64_t place = TakeCoordinate(list, ranked.length);
    if (!IsCandidate(i)) {
      if (place == 0) ranked.counts[list] = 0;
    } else if (place + 1 == ranked.length || !IsCandidate(i + 1)) {
      ranked.counts[list] = Min(static_cast<int>(place + 1), most);
    }
  }
};

}  // namespace

void RankOnGpu(Workspace& workspace, const ScoreLists& lists, const RankedLists& ranked) {
  const auto count = static_cast<int>(lists.extent.count());
  const int key_bits = 32 + static_cast<int>(std::bit_width(static_cast<std::uint64_t>(lists.count() - 1)));
  std::uint64_t* keys = nullptr;
  std::uint64_t* sorted_keys = nullptr;
  int* indices = nullptr;
  std::size_t scratch_bytes = 0;
  const auto sort = [&](void* scratch) {
    gpu::Check(cub::DeviceRadixSort::SortPairs(scratch, scratch_bytes, keys, sorted_keys, indices, ranked.indices,
                                               count, 0, key_bits, gpu::Stream()),
               "sorting scores");
  };
  sort(nullptr);  // Without scratch memory, CUB only sets scratch_bytes.

  const std::size_t part = CeilDiv(count * sizeof(std::uint64_t), kAlignment) * kAlignment;
  auto* memory = static_cast<std::byte*>(workspace.ForRoutine(Device::kGpu, 3 * part + scratch_bytes));
  keys = reinterpret_cast<std::uint64_t*>(memory);
  sorted_keys = reinterpret_cast<std::uint64_t*>(memory + part);
  indices = reinterpret_cast<int*>(memory + 2 * part);
  gpu::Loop(Indices{count}, MakeKeys{lists, keys, indices});
  sort(memory + 3 * part);
  gpu::Loop(Indices{count}, CountCandidates{sorted_keys, ranked, lists.most});
}

}  // namespace framework::detection
