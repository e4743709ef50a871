#include "framework/compute/copy.hpp"

#include "framework/core/convert.hpp"
#include "framework/error.hpp"
#include "framework/gpu/convert.hpp"
#include "framework/kit/arithmetic.hpp"
#include "framework/kit/launch.hpp"

namespace framework {
namespace {

void Copy(Device device, const Blob& from_blob, Buffer& from, const Blob& to_blob, Buffer& to) {
  if (&from == &to) return;
  if (from_blob.count() != to_blob.count() || from.count() < from_blob.count() || to.count() < to_blob.count()) {
    throw Error(Text("a blob of shape ", ToString(from_blob.shape()), " cannot be copied into one of shape ",
                     ToString(to_blob.shape())));
  }
  const void* source = from.Read(device);
  if (device == Device::kCpu) {
    ConvertOnHost(LogicalExtent(from_blob), source, from.format(device), to.Overwrite(device), to.format(device));
  } else if constexpr (kWithCuda) {
    gpu::Convert(LogicalExtent(from_blob), source, from.format(device), to.Overwrite(device), to.format(device));
  }
}

}  // namespace

void CopyData(Device device, const Blob& from, Blob& to) {
  Copy(device, from, *from.data_buffer(), to, *to.data_buffer());
}

void CopyDiff(Device device, const Blob& from, Blob& to) {
  Copy(device, from, *from.diff_buffer(), to, *to.diff_buffer());
}

void Fill(Device device, Buffer& buffer, float value) {
  WithType(buffer.format(device).type, [&]<class T>() {
    Launch(device, Elements{buffer.count()}, SetAll<T>{static_cast<T*>(buffer.Overwrite(device)), value});
  });
}

Extent LogicalExtent(const Blob& blob) {
  if (blob.num_axes() <= 2) return {.outer = blob.count()};
  return {.outer = blob.num(), .channels = blob.channels(), .inner = blob.count(2)};
}

}  // namespace framework
