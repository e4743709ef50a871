#include "framework/buffer.hpp"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <utility>

#include "framework/core/gpu_memory.hpp"
#include "framework/core/memory.hpp"
#include "framework/core/recording.hpp"

namespace framework {
namespace {

// Unique across buffers, so that a stamp cannot match another buffer that has taken this one's place.
std::uint64_t NewVersion() {
  static std::atomic<std::uint64_t> last = 0;
  return last.fetch_add(1, std::memory_order_relaxed) + 1;
}

std::size_t Bytes(std::int64_t count, DataType type) { return static_cast<std::size_t>(count) * SizeOf(type); }

// While a graph is being captured, notes the access and returns true.
bool Recorded(Buffer& buffer, Device device, Recording::Access access) {
  Recording* recording = Recording::Active();
  if (recording == nullptr) return false;
  if (device == Device::kCpu) Recording::Forbid("it uses host memory");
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
  if (extent.count() > capacity_) {
    if (fixed_) {
      memory_ = std::make_shared<Memory>();
      offset_ = 0;
      fixed_ = false;
    }
    capacity_ = extent.count();
    view_.reset();
    head_ = Head::kZeros;
  } else if (head_ == Head::kBoth) {
    head_ = Head::kHost;  // The two sides agreed on the old extent only.
  }
  extent_ = extent;
  version_ = NewVersion();
}

void Buffer::SetFormat(Format format) {
  if (format == format_) return;
  if (!untouched()) Modify(Device::kCpu);
  format_ = format;
}

void* Buffer::Reserve(Device device) {
  const DataType type = device == Device::kGpu ? format_.type : DataType::kFloat;
  const std::size_t start = Bytes(offset_, DataType::kFloat);
  return memory_->Get(device, start + Bytes(capacity_, type)) + start;
}

void Buffer::Fetch(Device device, void* address) {
  const bool to_gpu = device == Device::kGpu;
  if (head_ == Head::kZeros) {
    if (to_gpu) {
      gpu::Zero(address, Bytes(capacity_, format_.type));
    } else {
      std::memset(address, 0, Bytes(capacity_, DataType::kFloat));
    }
    head_ = to_gpu ? Head::kGpu : Head::kHost;
  } else if (to_gpu && head_ == Head::kHost) {
    gpu::Upload(extent_, static_cast<const float*>(Reserve(Device::kCpu)), address, format_);
    head_ = Head::kBoth;
  } else if (!to_gpu && head_ == Head::kGpu) {
    gpu::Download(extent_, Reserve(Device::kGpu), format_, static_cast<float*>(address));
    head_ = Head::kBoth;
  }
}

const void* Buffer::Read(Device device) {
  void* address = Reserve(device);
  if (!Recorded(*this, device, Recording::Access::kRead)) Fetch(device, address);
  return address;
}

void* Buffer::Modify(Device device) {
  if (Recorded(*this, device, Recording::Access::kModify)) return Reserve(device);
  Read(device);
  return Overwrite(device);
}

void* Buffer::Overwrite(Device device) {
  void* address = Reserve(device);
  if (!Recorded(*this, device, Recording::Access::kOverwrite)) {
    head_ = device == Device::kGpu ? Head::kGpu : Head::kHost;
    version_ = NewVersion();
  }
  return address;
}

void Buffer::Clear() {
  Recording::Forbid("it clears a buffer from the host");
  head_ = Head::kZeros;
  version_ = NewVersion();
  RefreshView();
}

std::shared_ptr<float> Buffer::View() {
  auto* address = static_cast<float*>(Modify(Device::kCpu));
  std::shared_ptr<float> view = view_.lock();
  if (view.get() != address) {
    // A count of its own, so that viewed() tells this buffer's views from those of its neighbours in one allocation.
    view = std::shared_ptr<float>(address, [allocation = memory_->host()](float*) mutable { allocation.reset(); });
    view_ = view;
  }
  return view;
}

void Buffer::RefreshView() {
  if (viewed()) Modify(Device::kCpu);
}

void Buffer::MoveTo(std::shared_ptr<Memory> memory, std::int64_t offset, bool fixed) {
  const void* values = untouched() ? nullptr : Read(Device::kCpu);
  const std::shared_ptr<Memory> old_memory = std::exchange(memory_, std::move(memory));
  offset_ = offset;
  fixed_ = fixed;
  capacity_ = count();
  view_.reset();
  if (values != nullptr) std::memcpy(Overwrite(Device::kCpu), values, Bytes(count(), DataType::kFloat));
}

Workspace::Workspace() : temporary_(std::make_shared<Memory>()), routine_(std::make_shared<Memory>()) {}

void* Workspace::Get(Memory& memory, Device device, std::size_t bytes) { return memory.Get(device, bytes); }

}  // namespace framework
