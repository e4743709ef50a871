// Memory that the host and the GPU share. It is one of a blob's arrays, or stands by itself.
#pragma once

#include <cstddef>

#include "caffe/common.hpp"
#include "caffe/detail/any_blob.hpp"

namespace caffe {

class SyncedMemory {
 public:
  explicit SyncedMemory(size_t size = 0) : own_(new detail::AnyBlob), blob_(own_.get()), size_(size) {
    own_->Reshape({static_cast<int>((size + sizeof(float) - 1) / sizeof(float))});
  }
  SyncedMemory(detail::AnyBlob* blob, detail::Array array, size_t size) : blob_(blob), array_(array), size_(size) {}

  const void* cpu_data() { return blob_->Read(array_, detail::Place::kHost); }
  const void* gpu_data() { return blob_->Read(array_, detail::Place::kGpu); }
  void* mutable_cpu_data() { return blob_->Write(array_, detail::Place::kHost); }
  void* mutable_gpu_data() { return blob_->Write(array_, detail::Place::kGpu); }
  void set_cpu_data(void* data) { Adopt(data, detail::Place::kHost); }
  void set_gpu_data(void* data) { Adopt(data, detail::Place::kGpu); }
  size_t size() const { return size_; }

 private:
  void Adopt(void* data, detail::Place place) {
    if (array_ == detail::Array::kDiff) detail::Fail("a blob's diff cannot lie in the program's memory; copy into it");
    blob_->UseForeignData(data, place);
  }

  std::unique_ptr<detail::AnyBlob> own_;
  detail::AnyBlob* blob_;
  detail::Array array_ = detail::Array::kData;
  size_t size_;
};

}  // namespace caffe
