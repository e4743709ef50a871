#include "python/bindings/blob.hpp"

#include <nanobind/ndarray.h>
#include <nanobind/stl/vector.h>

#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "framework/core/buffer.hpp"
#include "framework/core/memory.hpp"
#include "framework/kit/element_types.hpp"
#include "framework/net/internals.hpp"
#include "python/bindings/net.hpp"

namespace framework::python {
namespace {

// A blob that was never shaped has no axes, yet is not a scalar.
std::vector<std::size_t> ArrayShape(const Blob& blob) {
  if (blob.shape().empty() && blob.count() == 0) return {0};
  return {blob.shape().begin(), blob.shape().end()};
}

nb::capsule Owner(std::shared_ptr<void> memory) {
  return {new std::shared_ptr<void>(std::move(memory)),
          [](void* owned) noexcept { delete static_cast<std::shared_ptr<void>*>(owned); }};
}

// Makes the blob's net keep it from now on, with the values of the last pass.
void Demand(const BlobHandle& handle) {
  if (!handle.net) return;
  {
    const NetLockKeepingGil lock(*handle.lock);
    if (!ExecutorOf(*handle.net).Hides(handle.id)) return;
  }
  const ScopedNetRun run({handle.net, handle.lock});
  ExecutorOf(*handle.net).Demand(handle.id);
}

nb::ndarray<nb::numpy, float> HostView(const BlobHandle& handle, bool diff) {
  Demand(handle);
  std::shared_ptr<float> view;
  std::vector<std::size_t> shape;
  {
    const NetLockKeepingGil lock(*handle.lock);
    Blob& blob = *handle.blob;
    view = diff ? blob.ViewDiff() : blob.ViewData();
    shape = ArrayShape(blob);
  }
  return {view.get(), shape.size(), shape.data(), Owner(view)};
}

std::vector<std::int64_t> Strides(const std::vector<std::size_t>& shape, Layout layout) {
  std::vector<std::int64_t> strides(shape.size());
  std::int64_t stride = 1;
  const auto place = [&](std::size_t axis) {
    strides[axis] = std::exchange(stride, stride * static_cast<std::int64_t>(shape[axis]));
  };
  const bool channels_last = layout == Layout::kChannelsLast && shape.size() > 2;
  if (channels_last) place(1);
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    if (!channels_last || axis != 1) place(axis);
  }
  return strides;
}

// Returns a view of the values in GPU memory, in the element type and layout that the plan chose.
nb::ndarray<nb::array_api> GpuView(const BlobHandle& handle) {
  Demand(handle);
  void* address = nullptr;
  std::shared_ptr<void> allocation;
  std::vector<std::size_t> shape;
  Format format;
  {
    const NetLockReleasingGil lock(*handle.lock);
    const Blob& blob = *handle.blob;
    Buffer& buffer = *blob.data_buffer();
    if (buffer.count() < blob.count()) static_cast<void>(blob.cpu_data());
    address = buffer.Modify(Device::kGpu);
    buffer.RefreshView();
    Synchronize();  // The consumer may then use any stream.
    allocation = buffer.memory()->gpu();
    shape = ArrayShape(blob);
    format = buffer.format(Device::kGpu);
  }
  using Code = nb::dlpack::dtype_code;
  const nb::dlpack::dtype type{
      static_cast<std::uint8_t>(format.type == DataType::kBFloat16 ? Code::Bfloat : Code::Float),
      static_cast<std::uint8_t>(8 * SizeOf(format.type)), 1};
  return {address,
          shape.size(),
          shape.data(),
          Owner(std::move(allocation)),
          Strides(shape, format.layout).data(),
          type,
          nb::device::cuda::value,
          CurrentGpu()};
}

}  // namespace

void BindBlob(nb::module_& module) {
  nb::class_<BlobHandle>(module, "Blob")
      .def("__init__",
           [](BlobHandle* self) { new (self) BlobHandle{std::make_shared<Blob>(), std::make_shared<NetLock>()}; })
      .def("shape",
           [](const BlobHandle& self) {
             const NetLockKeepingGil lock(*self.lock);
             return self.blob->shape();
           })
      .def("count",
           [](const BlobHandle& self) {
             const NetLockKeepingGil lock(*self.lock);
             return self.blob->count();
           })
      .def("reshape",
           [](const BlobHandle& self, const Shape& shape) {
             Demand(self);
             const NetLockKeepingGil lock(*self.lock);
             self.blob->Reshape(shape);
           })
      .def("data", [](const BlobHandle& self) { return HostView(self, false); })
      .def("diff", [](const BlobHandle& self) { return HostView(self, true); })
      .def("gpu_data", GpuView);
}

}  // namespace framework::python
