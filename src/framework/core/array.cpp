#include "framework/kit/array.hpp"

#include "framework/core/buffer.hpp"
#include "framework/kit/portable.hpp"

namespace framework {

MirroredBytes::MirroredBytes() : buffer_(Buffer::Create()) {}

void MirroredBytes::Resize(std::int64_t bytes) {
  buffer_->Resize({.outer = CeilDiv<std::int64_t>(bytes, sizeof(float))});
}

const void* MirroredBytes::Read(Device device) const { return buffer_->Read(device); }
void* MirroredBytes::Modify(Device device) { return buffer_->Modify(device); }
void* MirroredBytes::Overwrite(Device device) { return buffer_->Overwrite(device); }

}  // namespace framework
