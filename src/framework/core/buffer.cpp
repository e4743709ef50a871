#include "framework/core/buffer.hpp"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <utility>

#include "framework/core/convert.hpp"
#include "framework/core/gpu_memory.hpp"
#include "framework/core/memory.hpp"
#include "framework/core/recording.hpp"

namespace framework {
namespace {

// Versions are unique across buffers, so that a remembered one cannot match another buffer that has taken this one's
// place.
std::uint64_t NewVersion() {
  static std::atomic<std::uint64_t> last = 0;
  return last.fetch_add(1, std::memory_order_relaxed) + 1;
}

std::size_t Bytes(std::int64_t count, DataType type) { return static_cast<std::size_t>(count) * SizeOf(type); }

// While a graph is being captured, notes the access and returns true.
bool Recorded(Buffer& buffer, bool on_gpu, Recording::Access access) {
  Recording* recording = Recording::Active();
  if (recording == nullptr) return false;
  if (!on_gpu) Recording::Forbid("it uses host memory");
  recording->Note(buffer, access);
  return true;
}

}  // namespace

Buffer::Buffer() : memory_(std::make_shared<Memory>()), version_(NewVersion()) {}

std::shared_ptr<Buffer> Buffer::Create(Extent extent) {
  std::shared_ptr<Buffer> buffer(new Buffer);
  buffer->Resize(extent);
  return buffer;
}

void Buffer::Resize(Extent extent) {
  if (extent == extent_) return;
  Recording::Forbid("it changes a shape");
  MakePromisedCopies();
  if (extent.count() > capacity_) {
    if (fixed_) {
      memory_ = std::make_shared<Memory>();
      offset_ = 0;
      fixed_ = false;
    }
    capacity_ = extent.count();
    view_.reset();
    current_ = 0;
  } else if ((current_ & kPlain) != 0) {
    current_ = kPlain;  // The device's copy matched the plain array only for the old extent.
  }
  extent_ = extent;
  version_ = NewVersion();
}

void Buffer::SetFormat(Device device, Format format) {
  if (format == format_ && (device == format_device_ || format == Format{})) return;
  if (!untouched()) ModifyPlain();
  format_ = format;
  format_device_ = device;
}

Buffer::Side Buffer::SideOf(Device device) const {
  if (device == Device::kGpu) return kGpu;
  return format(device) == Format{} ? kPlain : kCpu;
}

const void* Buffer::Read(Device device) { return Read(SideOf(device)); }
void* Buffer::Modify(Device device) { return Modify(SideOf(device)); }
void* Buffer::Overwrite(Device device) { return Overwrite(SideOf(device)); }
void* Buffer::Reserve(Device device) { return Reserve(SideOf(device)); }

const float* Buffer::ReadPlain() { return static_cast<const float*>(Read(kPlain)); }
float* Buffer::ModifyPlain() { return static_cast<float*>(Modify(kPlain)); }
float* Buffer::OverwritePlain() { return static_cast<float*>(Overwrite(kPlain)); }

void* Buffer::Reserve(Side side) {
  const std::size_t start = Bytes(offset_, DataType::kFloat);
  if (side == kGpu) return memory_->Get(Device::kGpu, start + Bytes(capacity_, format(Device::kGpu).type)) + start;
  const std::size_t end = start + Bytes(capacity_, DataType::kFloat);
  return (side == kPlain ? memory_->Get(Device::kCpu, end) : memory_->GetSecondOnHost(end)) + start;
}

void Buffer::Fetch(Side side, void* address) {
  if ((current_ & side) != 0) return;
  const Format on_gpu = format(Device::kGpu);
  if (untouched() && side == kGpu) {
    gpu::Zero(address, Bytes(capacity_, on_gpu.type));
  } else if (untouched()) {
    std::memset(address, 0, Bytes(capacity_, DataType::kFloat));
  } else if (side == kPlain && current_ == kGpu) {
    gpu::Download(extent_, Reserve(kGpu), on_gpu, static_cast<float*>(address));
  } else if (side == kPlain) {
    ConvertOnHost(extent_, Reserve(kCpu), format_, address, Format{});
  } else if (side == kGpu) {
    gpu::Upload(extent_, ReadPlain(), address, on_gpu);
  } else {
    ConvertOnHost(extent_, ReadPlain(), Format{}, address, format_);
  }
  current_ |= side;
}

void* Buffer::Read(Side side) {
  void* address = Reserve(side);
  if (!Recorded(*this, side == kGpu, Recording::Access::kRead)) Fetch(side, address);
  return address;
}

void* Buffer::Modify(Side side) {
  if (Recorded(*this, side == kGpu, Recording::Access::kModify)) return Reserve(side);
  Read(side);
  return Overwrite(side);
}

void* Buffer::Overwrite(Side side) {
  void* address = Reserve(side);
  if (!Recorded(*this, side == kGpu, Recording::Access::kOverwrite)) {
    MakePromisedCopies();
    current_ = side;
    version_ = NewVersion();
  }
  return address;
}

void Buffer::Clear() {
  Recording::Forbid("it clears a buffer from the host");
  MakePromisedCopies();
  current_ = 0;
  version_ = NewVersion();
  RefreshView();
}

std::shared_ptr<float> Buffer::View() {
  float* address = ModifyPlain();
  std::shared_ptr<float> view = view_.lock();
  if (view.get() != address) {
    // The view has its own reference count, so that viewed() tells this buffer's views from those of other buffers in
    // the same allocation.
    view = std::shared_ptr<float>(address, [allocation = memory_->host()](float*) mutable { allocation.reset(); });
    view_ = view;
  }
  return view;
}

void Buffer::RefreshView() {
  if (viewed()) ModifyPlain();
}

bool Buffer::CopyBeforeChange(const std::shared_ptr<Buffer>& copy) {
  if ((current_ & kPlain) == 0 || viewed()) return false;
  std::erase_if(promised_copies_, [](const std::weak_ptr<Buffer>& promised) { return promised.expired(); });
  promised_copies_.push_back(copy);
  return true;
}

void Buffer::MakePromisedCopies() {
  for (const std::weak_ptr<Buffer>& promised : std::exchange(promised_copies_, {})) {
    if (const std::shared_ptr<Buffer> copy = promised.lock()) {
      std::memcpy(copy->OverwritePlain(), Reserve(kPlain), Bytes(std::min(count(), copy->count()), DataType::kFloat));
    }
  }
}

void Buffer::MoveTo(std::shared_ptr<Memory> memory, std::int64_t offset, bool fixed) {
  MakePromisedCopies();
  const float* values = untouched() ? nullptr : ReadPlain();
  const std::shared_ptr<Memory> old_memory = std::exchange(memory_, std::move(memory));
  offset_ = offset;
  fixed_ = fixed;
  capacity_ = count();
  view_.reset();
  if (values != nullptr) std::memcpy(OverwritePlain(), values, Bytes(count(), DataType::kFloat));
}

}  // namespace framework
