// The base of layers that serve batches from an ItemSource, which threads read ahead of the net.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "framework/data/item_source.hpp"
#include "framework/data/prefetcher.hpp"
#include "framework/kit/context.hpp"
#include "framework/layer.hpp"

namespace framework {

// No thread starts, and no value is read, before the first forward pass.
class PrefetchingLayer : public Layer, public DataSource {
 public:
  ~PrefetchingLayer() override { AbandonAfterFork(); }

  void LayerSetUp(const Blobs& bottom, const Blobs& top) final;
  void Reshape(const Blobs& bottom, const Blobs& top) final;
  void Forward_cpu(const Blobs& /*bottom*/, const Blobs& top) final { Serve(top, Device::kCpu); }
  void Forward_gpu(const Blobs& /*bottom*/, const Blobs& top) final { Serve(top, Device::kGpu); }
  void Backward_cpu(const Blobs& /*top*/, const std::vector<bool>& /*propagate_down*/, const Blobs& /*bottom*/) final {}

  Arity arity() const override { return {.max_bottoms = 0, .min_tops = 1}; }
  DataSource* source() final { return this; }

  std::int64_t batch_size() const final { return feed_.batch_size; }
  std::int64_t num_items() const final { return feed_.items->num_items(); }
  void Seek(std::int64_t batch) final;
  void TruncateNextBatch(std::int64_t items) final;
  bool divisible() const final { return true; }
  void SetShard(const Shard& shard) final;

 protected:
  struct Feed {
    std::unique_ptr<ItemSource> items;  // Each item has one part for each top.
    std::int64_t batch_size = 0;
  };

  // Checks param() and opens the data. It is called again if the layer gets another seed.
  virtual Feed Open() = 0;
  // Lets a layer give a top another shape than `batch`, with the same number of elements.
  virtual Shape ShapeOfTop(std::size_t /*top*/, Shape batch) const { return batch; }

  const SourceUse& use() const { return context().UseOf(*this); }

  // Returns the shape of the partner's first image before it is cropped. It is empty if that is not known yet.
  Shape UncroppedShapeOfPartner() const;

 private:
  const PrefetchingLayer* OpenedPartner() const;
  void CheckPairs();
  void AbandonAfterFork();
  void ReopenAfterFork();
  void Serve(const Blobs& top, Device device);

  Feed feed_;
  bool has_checked_pairs_ = false;
  std::uint64_t feed_seed_ = 0;     // The layer's seed when the feed was opened.
  std::vector<Shape> item_shapes_;  // The shapes of one item in the latest batch.
  Shard shard_;
  std::int64_t next_batch_ = 0;
  std::int64_t next_size_ = 0;
  std::optional<int> gpu_;  // The GPU to which the prefetcher sends its batches, or none for the host.
  std::unique_ptr<Prefetcher> prefetcher_;
  pid_t reading_process_ = 0;  // The process whose threads have read from the feed, if any has.
};

}  // namespace framework
