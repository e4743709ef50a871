// One batch in the memory from which it reaches a layer's tops.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "framework/blob.hpp"
#include "framework/data/item_source.hpp"

namespace framework {

namespace gpu {
class Staging;
}  // namespace gpu

class Batch {
 public:
  explicit Batch(Device device);  // A batch for the GPU lies in pinned memory.

  // Makes room. Waits if the previous contents are still on their way to the GPU.
  void Reset(std::int64_t items, const RawBatch& raw);
  const std::vector<Shape>& item_shapes() const { return item_shapes_; }
  // Sets `tops` to where each part of an item belongs.
  void Locate(std::int64_t item, std::span<float*> tops) const;
  // Once all items are written: starts the copy to the GPU, if that is where they go.
  void Send();

  // Copies as many items as the tops' shapes take. On the GPU it only queues work.
  void CopyTo(const Blobs& top);

 private:
  struct Part {
    std::int64_t offset = 0;  // Both in floats.
    std::int64_t item_size = 0;
  };

  void CopyTo(const Blobs& top, Device device, const float* values) const;

  std::vector<Shape> item_shapes_;
  std::optional<Packing> packing_;
  ListWriter write_list_;
  std::vector<Part> parts_;
  std::int64_t size_ = 0;
  float* values_ = nullptr;  // In one of the two below.
  std::vector<float> host_;
  std::shared_ptr<gpu::Staging> staging_;
};

}  // namespace framework
