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

// One side is a plain fp32 array on the host. A device works on a side in the format that a net's plan chose for it,
// which for the CPU may be that same array. Asking for a side brings it up to date, converting as needed; nothing is
// allocated before that. A new buffer holds zeros.
//
// Always owned by a shared_ptr: blobs that alias each other hold the same buffer.
class Buffer : public std::enable_shared_from_this<Buffer> {
 public:
  static std::shared_ptr<Buffer> Create(Extent extent = {});

  const Extent& extent() const { return extent_; }
  std::int64_t count() const { return extent_.count(); }
  // Growing past the largest size so far gives zeros; otherwise the elements stay.
  void Resize(Extent extent);

  Format format(Device device) const { return device == format_device_ ? format_ : Format{}; }
  // Keeps the values. The other device gets plain fp32, and the CPU takes no other type.
  void SetFormat(Device device, Format format);

  const void* Read(Device device);
  void* Modify(Device device);
  void* Overwrite(Device device);  // Modify, for a caller that writes every element and reads none.
  void* Reserve(Device device);    // Allocates, and leaves that side as stale as it is.
  void Clear();                    // Back to zeros, without touching memory until the next access.

  // The plain host array, whatever the formats are.
  const float* ReadPlain();
  float* ModifyPlain();
  float* OverwritePlain();

  // Differs after every access that could have changed the values. Stamps what is derived from them.
  std::uint64_t version() const { return version_; }
  bool untouched() const { return current_ == 0; }

  // The plain array, for an owner such as NumPy that may write to it at any later time. It outlives the buffer.
  std::shared_ptr<float> View();
  bool viewed() const { return !view_.expired(); }
  // If a view is alive, shows it the current values and assumes that it will change them. Nets call this after a run.
  void RefreshView();

  // Moves into `memory`, which other buffers may use too, `offset` elements of fp32 from its start. Keeps the values.
  // With `fixed`, the place has no room to grow, and a buffer that outgrows it leaves.
  void MoveTo(std::shared_ptr<Memory> memory, std::int64_t offset, bool fixed);
  const std::shared_ptr<Memory>& memory() const { return memory_; }

 private:
  enum Side : std::uint8_t { kPlain = 1, kCpu = 2, kGpu = 4 };

  Buffer();
  Side SideOf(Device device) const;
  void* Read(Side side);
  void* Modify(Side side);
  void* Overwrite(Side side);
  void* Reserve(Side side);
  void Fetch(Side side, void* address);

  std::shared_ptr<Memory> memory_;
  std::int64_t offset_ = 0;
  bool fixed_ = false;
  Extent extent_;
  std::int64_t capacity_ = 0;
  Format format_;
  Device format_device_ = Device::kGpu;
  unsigned current_ = 0;  // The sides that have the values; none for zeros. Of two or more, one is the plain side.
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
