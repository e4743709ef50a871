// The staging memory of one batch, from which it is copied into a data layer's tops.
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

  // Allocates room for `items` items. Waits if the previous contents are still being copied to the GPU.
  void Reset(std::int64_t items, const RawBatch& raw);
  const std::vector<Shape>& item_shapes() const { return item_shapes_; }
  // Sets `tops` to where each part of an item belongs.
  void Locate(std::int64_t item, std::span<float*> tops) const;
  // Starts the copy to the GPU, if the batch is for the GPU. Call it once all items are written.
  void Send();

  // Copies as many items as the tops' shapes take. On the GPU it only queues work.
  void CopyTo(const Blobs& top);

 private:
  // The part of the batch that goes to one top. Both numbers count floats.
  struct Part {
    std::int64_t offset = 0;
    std::int64_t item_size = 0;
  };

  void CopyTo(const Blobs& top, Device device, const float* values) const;

  std::vector<Shape> item_shapes_;
  std::optional<Packing> packing_;
  ListWriter write_list_;
  std::vector<Part> parts_;
  std::int64_t size_ = 0;
  float* values_ = nullptr;  // Points into `host_` or `staging_`.
  std::vector<float> host_;
  std::shared_ptr<gpu::Staging> staging_;
};

}  // namespace framework
