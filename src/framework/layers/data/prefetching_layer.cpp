#include "framework/layers/data/prefetching_layer.hpp"

#include <unistd.h>

#include <algorithm>
#include <limits>
#include <tuple>

#include "framework/layers/data/pairing.hpp"

namespace framework {

void PrefetchingLayer::LayerSetUp(const Blobs& /*bottom*/, const Blobs& top) {
  feed_ = Open();
  feed_seed_ = seed();
  item_shapes_ = feed_.items->item_shapes();
  next_size_ = feed_.batch_size;
  if (top.size() > item_shapes_.size()) top.back()->Reshape(feed_.items->list_shape());
  CheckPairs();
}

const PrefetchingLayer* PrefetchingLayer::OpenedPartner() const {
  const auto* partner = dynamic_cast<const PrefetchingLayer*>(use().partner);
  return partner != nullptr && partner->feed_.items ? partner : nullptr;
}

Shape PrefetchingLayer::UncroppedShapeOfPartner() const {
  return OpenedPartner() != nullptr ? OpenedPartner()->feed_.items->uncropped_shape() : Shape{};
}

// A partner that comes later in the net is not open before the first pass.
void PrefetchingLayer::CheckPairs() {
  if (has_checked_pairs_ || OpenedPartner() == nullptr) return;
  const auto served = [](const Feed& feed) {
    const ItemSource& items = *feed.items;
    return Served{items.num_items(), feed.batch_size, items.item_shapes().front(), items.uncropped_shape()};
  };
  RequirePairs(*this, use(), served(feed_), served(OpenedPartner()->feed_));
  has_checked_pairs_ = true;
}

void PrefetchingLayer::Reshape(const Blobs& /*bottom*/, const Blobs& top) {
  for (std::size_t i = 0; i < std::min(top.size(), item_shapes_.size()); ++i) {
    Shape shape = item_shapes_[i];
    shape.insert(shape.begin(), next_size_);
    top[i]->Reshape(ShapeOfTop(i, shape));
  }
}

void PrefetchingLayer::Seek(std::int64_t batch) {
  // The limit leaves half of the range of item numbers for the batches that follow.
  if (batch < 0 || batch > std::numeric_limits<std::int64_t>::max() / 2 / batch_size() / shard_.count) {
    Fail("cannot move to batch ", batch);
  }
  if (batch == next_batch_ && feed_seed_ == seed()) return;
  ReopenAfterFork();
  prefetcher_.reset();
  if (feed_seed_ != seed()) {  // A resumed run has taken on the seed of its snapshot.
    feed_ = Open();
    feed_seed_ = seed();
  }
  next_batch_ = batch;
}

void PrefetchingLayer::TruncateNextBatch(std::int64_t items) {
  if (items < 1 || items > batch_size()) Fail("cannot cut a batch to ", items, " items; use 1 to ", batch_size());
  next_size_ = items;
}

void PrefetchingLayer::SetShard(const Shard& shard) {
  ReopenAfterFork();
  if (shard != shard_) prefetcher_.reset();
  shard_ = shard;
}

// A forked child has none of the threads, and they may have been in the middle of anything. So what they were using can
// be neither used nor destroyed.
void PrefetchingLayer::AbandonAfterFork() {
  if (reading_process_ == 0 || reading_process_ == ::getpid()) return;
  std::ignore = prefetcher_.release();
  std::ignore = feed_.items.release();
  reading_process_ = 0;
}

void PrefetchingLayer::ReopenAfterFork() {
  AbandonAfterFork();
  if (!feed_.items) feed_ = Open();
}

void PrefetchingLayer::Serve(const Blobs& top, Device device) {
  const std::optional<int> gpu = device == Device::kGpu ? std::optional(CurrentGpu()) : std::nullopt;
  ReopenAfterFork();
  if (!prefetcher_ || gpu != gpu_) {
    CheckPairs();
    prefetcher_.reset();
    reading_process_ = ::getpid();
    prefetcher_ = std::make_unique<Prefetcher>(*feed_.items, batch_size(), next_batch_, device, shard_);
  }
  gpu_ = gpu;
  ++next_batch_;
  prefetcher_->Next([&](Batch& batch) {
    item_shapes_ = batch.item_shapes();
    Reshape({}, top);
    batch.CopyTo(top);
  });
  next_size_ = batch_size();
}

}  // namespace framework
