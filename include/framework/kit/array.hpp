// Arrays that a layer keeps beside its blobs.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <type_traits>

#include "framework/device.hpp"

namespace framework {

class Buffer;

// Bytes that are mirrored between the host and the GPU. Asking for one device's copy brings it up to date.
class MirroredBytes {
 public:
  MirroredBytes();
  MirroredBytes(const MirroredBytes&) = delete;
  MirroredBytes& operator=(const MirroredBytes&) = delete;
  ~MirroredBytes() = default;

  void Resize(std::int64_t bytes);
  const void* Read(Device device) const;
  void* Modify(Device device);
  void* Overwrite(Device device);

 private:
  std::shared_ptr<Buffer> buffer_;
};

// An array of any plain type that either device can use: what a layer saves for its backward pass, or a table.
template <class T>
class Array {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  explicit Array(std::int64_t size = 0) { Resize(size); }

  std::int64_t size() const { return size_; }
  // Growing past the largest size so far gives zeros; otherwise the elements stay.
  void Resize(std::int64_t size) {
    bytes_.Resize(size * static_cast<std::int64_t>(sizeof(T)));
    size_ = size;
  }

  const T* Read(Device device) const { return static_cast<const T*>(bytes_.Read(device)); }
  T* Modify(Device device) { return static_cast<T*>(bytes_.Modify(device)); }
  // Works like Modify, for a caller that writes every element and reads none.
  T* Overwrite(Device device) { return static_cast<T*>(bytes_.Overwrite(device)); }

 private:
  MirroredBytes bytes_;
  std::int64_t size_ = 0;
};

}  // namespace framework
