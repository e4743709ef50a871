#include "framework/core/recording.hpp"

#include <algorithm>
#include <atomic>

#include "framework/core/memory.hpp"

namespace framework {
namespace {

thread_local Recording* active = nullptr;
std::atomic<std::uint64_t> last_id = 0;

}  // namespace

Recording::Recording() : id_(++last_id) {}

Recording* Recording::Active() { return active; }

void Recording::Forbid(const char* reason) {
  if (active != nullptr) throw Interrupted(reason);
}

void Recording::Record(const std::function<void()>& work) {
  active = this;
  try {
    work();
  } catch (...) {
    active = nullptr;
    throw;
  }
  active = nullptr;
}

void Recording::Note(Buffer& buffer, Access access) {
  const auto [entry, is_new] = buffer_index_.try_emplace(&buffer, buffers_.size());
  if (is_new) {
    buffers_.push_back({.buffer = buffer.shared_from_this(),
                        .memory = buffer.memory().get(),
                        .extent = buffer.extent(),
                        .format = buffer.format(Device::kGpu),
                        .read = access != Access::kOverwrite,
                        .written = false});
  }
  buffers_[entry->second].written |= access != Access::kRead;
}

void Recording::Note(Memory& memory) { addresses_.try_emplace(memory.shared_from_this(), memory.gpu_address()); }

bool Recording::Writes(const Buffer& buffer) const {
  const auto found = buffer_index_.find(&buffer);
  return found != buffer_index_.end() && buffers_[found->second].written;
}

bool Recording::PrepareReplay() const {
  const auto unchanged = [](const BufferUse& use) {
    return use.buffer->memory().get() == use.memory && use.buffer->extent() == use.extent &&
           use.buffer->format(Device::kGpu) == use.format;
  };
  if (!std::ranges::all_of(buffers_, unchanged)) return false;
  for (const auto& work : prologue_) work();
  for (const BufferUse& use : buffers_) {
    // Both may allocate, so addresses are compared afterwards.
    if (use.read) {
      use.buffer->Read(Device::kGpu);
    } else {
      use.buffer->Reserve(Device::kGpu);
    }
  }
  return std::ranges::all_of(addresses_, [](const auto& entry) { return entry.first->gpu_address() == entry.second; });
}

void Recording::FinishReplay() const {
  for (const BufferUse& use : buffers_) {
    if (use.written) use.buffer->Overwrite(Device::kGpu);
  }
}

}  // namespace framework
