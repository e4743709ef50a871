#include "framework/data/batch.hpp"

#include <algorithm>

#include "framework/core/buffer.hpp"
#include "framework/gpu/staging.hpp"
#include "framework/kit/portable.hpp"

namespace framework {

Batch::Batch([[maybe_unused]] Device device) {
  if constexpr (kWithCuda) {
    if (device == Device::kGpu) staging_ = std::make_shared<gpu::Staging>();
  }
}

void Batch::Reset(std::int64_t items, const RawBatch& raw) {
  constexpr std::int64_t kAlignment = 64;  // 256 bytes, which suits both devices.
  item_shapes_ = raw.item_shapes;
  packing_ = raw.packing;
  write_list_ = raw.write_list;
  parts_.clear();
  size_ = 0;
  for (const Shape& shape : item_shapes_) {
    const std::int64_t item_size = packing_ && parts_.empty() ? packing_->item_words : Count(shape);
    parts_.push_back({.offset = size_, .item_size = item_size});
    size_ += CeilDiv(Count({items, item_size}), kAlignment) * kAlignment;
  }
  if constexpr (kWithCuda) {
    if (staging_) {
      values_ = static_cast<float*>(staging_->Acquire(size_ * sizeof(float)));
      return;
    }
  }
  host_.resize(size_);
  values_ = host_.data();
}

void Batch::Locate(std::int64_t item, std::span<float*> tops) const {
  for (std::size_t i = 0; i < parts_.size(); ++i) tops[i] = values_ + parts_[i].offset + item * parts_[i].item_size;
}

void Batch::Send() {
  if constexpr (kWithCuda) {
    if (staging_) staging_->Send(size_ * sizeof(float));
  }
}

void Batch::CopyTo(const Blobs& top) {
  if constexpr (kWithCuda) {
    if (staging_) {
      staging_->Receive([&](const void* values) { CopyTo(top, Device::kGpu, static_cast<const float*>(values)); });
      return;
    }
  }
  CopyTo(top, Device::kCpu, values_);
}

void Batch::CopyTo(const Blobs& top, Device device, const float* values) const {
  if (top.size() > parts_.size()) write_list_(top[0]->num(), *top.back());
  for (std::size_t i = 0; i < std::min(top.size(), parts_.size()); ++i) {
    const float* in = values + parts_[i].offset;
    auto* out = static_cast<float*>(top[i]->data_buffer()->Overwrite(device));
    if (i == 0 && packing_) {
      packing_->unpack(device, in, top[i]->num(), out);
    } else if (device == Device::kGpu) {
      gpu::Copy(out, in, top[i]->count() * sizeof(float));
    } else {
      std::copy_n(in, top[i]->count(), out);
    }
  }
}

}  // namespace framework
