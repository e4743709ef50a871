#include "framework/net/run/memory_need.hpp"

#include <algorithm>
#include <bit>
#include <functional>
#include <map>
#include <memory>
#include <ranges>
#include <unordered_set>

#include "framework/core/buffer.hpp"
#include "framework/core/gpu_memory.hpp"
#include "framework/core/memory.hpp"
#include "framework/core/out_of_memory.hpp"
#include "framework/core/units.hpp"
#include "framework/gpu_options.hpp"

namespace framework {
namespace {

constexpr std::size_t kMiB = 1 << 20;

std::size_t Bytes(const Buffer& buffer) {
  return static_cast<std::size_t>(buffer.count()) * SizeOf(buffer.format(Device::kGpu).type);
}

std::string LargestBlobs(const Graph& graph) {
  std::multimap<std::size_t, int, std::greater<>> by_size;
  for (const Node& node : graph.nodes) {
    if (node.layer->traits().tops_alias_bottom) continue;
    for (const int id : node.tops) {
      const Value& value = graph.values[id];
      if (value.first_write) by_size.emplace(Bytes(*value.blob->data_buffer()), id);
    }
  }
  std::string text;
  for (const auto& [bytes, id] : by_size | std::views::take(3)) {
    const Value& value = graph.values[id];
    text += Text(text.empty() ? "" : ", ", '"', graph.blob_names[value.name], "\" (", ToString(value.blob->shape()),
                 ", ", ByteSize(bytes), ')');
  }
  return text;
}

std::string Remedy(const MemoryNeed& need, std::size_t capacity) {
  const auto fits = [&](std::int64_t batch) {
    constexpr double kMargin = 1.05;  // The margin covers what the estimate leaves out.
    const double share = static_cast<double>(batch) / static_cast<double>(need.batch);
    const double bytes = static_cast<double>(need.least()) - static_cast<double>(need.activations) * (1 - share);
    return kMargin * bytes <= static_cast<double>(capacity);
  };
  if (need.batch < 2 || !fits(1)) return "even a batch of 1 is too large, so use smaller inputs, bf16 or --cpu";
  std::int64_t parts = 2;
  while (need.batch % parts != 0 || !fits(need.batch / parts)) ++parts;
  return Text("use batch_size ", need.batch / parts, " in place of ", need.batch,
              need.backward ? Text(", and multiply iter_size by ", parts) : "");
}

}  // namespace

// The limit is a power of two, so that nets of about one size share their cached engines.
std::size_t MemoryNeed::workspace() const {
  return CurrentGpuOptions().workspace_limit.value_or(std::bit_floor(std::clamp(least() / 16, 16 * kMiB, 512 * kMiB)));
}

MemoryNeed EstimateMemory(const Graph& graph, const Plan& plan, bool backward) {
  const bool reads_only_copies = !backward && StorageType(plan.options.precision) != DataType::kFloat;
  const std::int64_t masters = reads_only_copies ? graph.parameters.vectors_size() : graph.parameters.flat_size();
  MemoryNeed need{.parameters = static_cast<std::size_t>(masters) * sizeof(float) * (backward ? 2 : 1),
                  .activations = plan.arena.bytes(),
                  .backward = backward,
                  .largest_blobs = LargestBlobs(graph)};
  std::unordered_set<const Buffer*> counted;
  const auto count = [&](const Buffer& buffer) {
    if (!plan.arena.Holds(buffer) && counted.insert(&buffer).second) need.activations += Bytes(buffer);
  };
  for (const Step& step : plan.steps) {
    const Blobs bottom = plan.BlobsOf(step.bottoms);
    const Blobs top = plan.BlobsOf(step.tops);
    if (need.batch == 0 && bottom.empty() && !top.empty()) need.batch = top[0]->num();
    for (const Blob* blob : top) {
      count(*blob->data_buffer());
      if (backward && step.needs_backward) count(*blob->diff_buffer());
    }
    for (std::size_t i = 0; i < bottom.size(); ++i) {
      if (backward && step.propagate_down[i]) count(*bottom[i]->diff_buffer());
    }
    for (const Blob* blob : plan.BlobsOf(step.saved)) count(*blob->data_buffer());
    const Footprint footprint = step.operation->footprint(bottom, top);
    need.copies += footprint.fixed;
    need.activations += footprint.per_batch;
  }
  return need;
}

std::size_t WorkspaceLimitFor(const MemoryNeed& need, std::size_t capacity) {
  if (need.least() > capacity) {
    throw OutOfGpuMemory(Text(
        "the net needs ", ByteSize(need.least()), " on the GPU, and ", ByteSize(capacity), " are free",
        CurrentGpuOptions().memory_limit ? " within the memory limit" : "", ". Of that, ", ByteSize(need.activations),
        " grow with the batch, and the largest blobs are ", need.largest_blobs, "; ", Remedy(need, capacity)));
  }
  // A net has two workspaces, and timing borrows a third.
  return std::min(need.workspace(), std::bit_floor((capacity - need.least()) / 4));
}

std::size_t WorkspaceLimitFor(const MemoryNeed& need) {
  return WorkspaceLimitFor(need, gpu::BytesHeld() + gpu::BytesAvailable());
}

}  // namespace framework
