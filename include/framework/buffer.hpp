// The storage under a blob: one array, mirrored between the host and the GPU.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <type_traits>

#include "framework/device.hpp"
#include "framework/format.hpp"

namespace framework {

class Memory;

// The host side is always plain fp32. The GPU side has the format that a net's plan chose for it. Asking for one side
// brings it up to date, converting as needed; nothing is allocated before that. A new buffer holds zeros.
//
// Always owned by a shared_ptr: blobs that alias each other hold the same buffer.
class Buffer : public std::enable_shared_from_this<Buffer> {
 public:
  static std::shared_ptr<Buffer> Create(Extent extent = {});

  const Extent& extent() const { return extent_; }
  std::int64_t count() const { return extent_.count(); }
  // Growing past the largest size so far gives zeros; otherwise the elements stay.
  void Resize(Extent extent);

  Format format() const { return format_; }
  void SetFormat(Format format);  // Keeps the values.

  const void* Read(Device device);
  void* Modify(Device device);
  void* Overwrite(Device device);  // Modify, for a caller that writes every element and reads none.
  void* Reserve(Device device);    // Allocates, and leaves that side as stale as it is.
  void Clear();                    // Back to zeros, without touching memory until the next access.

  // Differs after every access that could have changed the values. Stamps what is derived from them.
  std::uint64_t version() const { return version_; }
  bool untouched() const { return head_ == Head::kZeros; }

  // The host array, for an owner such as NumPy that may write to it at any later time. It outlives the buffer.
  std::shared_ptr<float> View();
  bool viewed() const { return !view_.expired(); }
  // If a view is alive, shows it the current values and assumes that it will change them. Nets call this after a run.
  void RefreshView();

  // Moves into `memory`, which other buffers may use too, `offset` elements of fp32 from its start. Keeps the values.
  // With `fixed`, the place has no room to grow, and a buffer that outgrows it leaves.
  void MoveTo(std::shared_ptr<Memory> memory, std::int64_t offset, bool fixed);
  const std::shared_ptr<Memory>& memory() const { return memory_; }

 private:
  enum class Head : std::uint8_t { kZeros, kHost, kGpu, kBoth };  // Which side has the values.

  Buffer();
  void Fetch(Device device, void* address);

  std::shared_ptr<Memory> memory_;
  std::int64_t offset_ = 0;
  bool fixed_ = false;
  Extent extent_;
  std::int64_t capacity_ = 0;
  Format format_;
  Head head_ = Head::kZeros;
  std::uint64_t version_;
  std::weak_ptr<float> view_;
};

// An array of any plain type that either device can use: what a layer saves for its backward pass, or a table.
template <class T>
class Array {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  explicit Array(std::int64_t size = 0) { Resize(size); }
  Array(const Array&) = delete;
  Array& operator=(const Array&) = delete;
  ~Array() = default;

  std::int64_t size() const { return size_; }
  void Resize(std::int64_t size) {
    constexpr auto kWord = static_cast<std::int64_t>(sizeof(float));
    buffer_->Resize({.outer = (size * static_cast<std::int64_t>(sizeof(T)) + kWord - 1) / kWord});
    size_ = size;
  }

  const T* Read(Device device) const { return static_cast<const T*>(buffer_->Read(device)); }
  T* Modify(Device device) { return static_cast<T*>(buffer_->Modify(device)); }
  T* Overwrite(Device device) { return static_cast<T*>(buffer_->Overwrite(device)); }

 private:
  std::shared_ptr<Buffer> buffer_ = Buffer::Create();
  std::int64_t size_ = 0;
};

// Scratch memory that all the layers of a net take turns with. Its contents last until the next request.
class Workspace {
 public:
  Workspace();

  // For a layer's temporary array.
  template <class T>
  T* Temporary(Device device, std::int64_t count) {
    return static_cast<T*>(Get(*temporary_, device, static_cast<std::size_t>(count) * sizeof(T)));
  }
  // For the routines that a layer calls, which leave the temporary array alone.
  void* ForRoutine(Device device, std::size_t bytes) { return Get(*routine_, device, bytes); }

  // The most that a routine should ask for if it can also do with less.
  std::size_t limit() const { return limit_; }
  void set_limit(std::size_t bytes) { limit_ = bytes; }

 private:
  static void* Get(Memory& memory, Device device, std::size_t bytes);

  std::shared_ptr<Memory> temporary_;
  std::shared_ptr<Memory> routine_;
  std::size_t limit_ = std::size_t{32} << 20;
};

}  // namespace framework
