// The storage under a blob: one array, mirrored between the host and the GPU.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "framework/device.hpp"
#include "framework/format.hpp"
#include "framework/kit/element_types.hpp"

namespace framework {

class Memory;

// A buffer has up to three copies of its values, which are called sides. One is a plain fp32 array on the host. Each
// device works on a side in the format that the net's plan chose for it, which for the CPU may be the plain array.
// Asking for a side brings it up to date, converting as needed; nothing is allocated before that. A new buffer holds
// zeros.
//
// A buffer is always owned by a shared_ptr, and blobs that alias each other hold the same one.
class Buffer : public std::enable_shared_from_this<Buffer> {
 public:
  static std::shared_ptr<Buffer> Create(Extent extent = {});

  const Extent& extent() const { return extent_; }
  std::int64_t count() const { return extent_.count(); }
  // Growing past the largest size so far gives zeros; otherwise the elements stay.
  void Resize(Extent extent);

  Format format(Device device) const { return device == format_device_ ? format_ : Format{}; }
  // Keeps the values. The other device gets plain fp32.
  void SetFormat(Device device, Format format);

  const void* Read(Device device);
  void* Modify(Device device);
  void* Overwrite(Device device);  // Works like Modify, for a caller that writes every element and reads none.
  void* Reserve(Device device);    // Allocates the device's side, without bringing it up to date.
  void Clear();                    // Makes the values zero, without touching memory until the next access.

  // These return the plain host array, whatever the devices' formats are.
  const float* ReadPlain();
  float* ModifyPlain();
  float* OverwritePlain();

  // The version changes with every access that could have changed the values, so that caches can tell when they are
  // stale.
  std::uint64_t version() const { return version_; }
  bool untouched() const { return current_ == 0; }
  bool IsCurrentOn(Device device) const { return (current_ & SideOf(device)) != 0; }

  // Returns the plain array, for an owner such as NumPy that may write to it at any later time. It outlives the buffer.
  std::shared_ptr<float> View();
  bool viewed() const { return !view_.expired(); }
  // If a view is alive, shows it the current values and assumes that it will change them. Nets call this after a run.
  void RefreshView();

  // Gives `copy` the present values just before they next change. It returns false, and does nothing, if they could
  // change unnoticed or are not in the plain array.
  bool CopyBeforeChange(const std::shared_ptr<Buffer>& copy);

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
  void MakePromisedCopies();

  std::shared_ptr<Memory> memory_;
  std::int64_t offset_ = 0;
  bool fixed_ = false;
  Extent extent_;
  std::int64_t capacity_ = 0;
  Format format_;
  Device format_device_ = Device::kGpu;
  // A bit for each side that is up to date. None is set while the values are zeros. If two are set, one is kPlain.
  unsigned current_ = 0;
  std::uint64_t version_;
  std::weak_ptr<float> view_;
  std::vector<std::weak_ptr<Buffer>> promised_copies_;
};

}  // namespace framework
