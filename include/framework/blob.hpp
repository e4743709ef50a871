// An N-dimensional array of values and their gradients.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "framework/device.hpp"
#include "framework/format.hpp"
#include "framework/shape.hpp"

namespace framework {

class Buffer;

// Pointers stay valid until the blob grows or its net is planned again. Read through the const accessors where you
// can: a mutable one makes the other device's copy stale.
class Blob {
 public:
  Blob();  // It has no axes and no elements until it is reshaped.
  explicit Blob(const Shape& shape) : Blob() { Reshape(shape); }
  Blob(const Blob&) = delete;
  Blob& operator=(const Blob&) = delete;
  ~Blob() = default;

  // Memory only grows. Throws if the shape is negative or beyond the limits in shape.hpp.
  void Reshape(const Shape& shape);
  void ReshapeLike(const Blob& other);

  const Shape& shape() const { return shape_; }
  int num_axes() const { return static_cast<int>(shape_.size()); }
  // A negative axis counts from the end. These throw if there is no such axis.
  int CanonicalAxis(int axis) const;
  std::int64_t shape(int axis) const { return shape_[CanonicalAxis(axis)]; }

  std::int64_t count() const { return count_; }
  std::int64_t count(int first_axis) const { return count(first_axis, num_axes()); }
  std::int64_t count(int first_axis, int end_axis) const;

  // These return the size of one of the first four axes, or 1 if the blob has no such axis.
  std::int64_t num() const { return AxisOrOne(0); }
  std::int64_t channels() const { return AxisOrOne(1); }
  std::int64_t height() const { return AxisOrOne(2); }
  std::int64_t width() const { return AxisOrOne(3); }

  // Returns how the elements are stored on the device. That is plain fp32, unless the layer's traits accept other
  // formats.
  Format format(Device device) const;
  // Views the elements, as they lie in memory, as three axes with `axis` in the middle.
  Extent ExtentAround(int axis, Device device) const;

  // The CPU's arrays are always plain fp32.
  const float* cpu_data() const;
  const float* cpu_diff() const;
  const float* gpu_data() const { return data(Device::kGpu); }
  const float* gpu_diff() const { return diff(Device::kGpu); }
  float* mutable_cpu_data();
  float* mutable_cpu_diff();
  float* mutable_gpu_data() { return mutable_data(Device::kGpu); }
  float* mutable_gpu_diff() { return mutable_diff(Device::kGpu); }

  // These serve code that is written for both devices. The array has format(device), and T has to be its element type.
  template <class T = float>
  const T* data(Device device) const {
    return static_cast<const T*>(Read(*data_, device, sizeof(T)));
  }
  template <class T = float>
  const T* diff(Device device) const {
    return static_cast<const T*>(Read(*diff_, device, sizeof(T)));
  }
  template <class T = float>
  T* mutable_data(Device device) {
    return static_cast<T*>(Modify(*data_, device, sizeof(T)));
  }
  template <class T = float>
  T* mutable_diff(Device device) {
    return static_cast<T*>(Modify(*diff_, device, sizeof(T)));
  }

  // These return the CPU's arrays as ranges.
  std::span<const float> values() const { return {cpu_data(), size()}; }
  std::span<const float> gradients() const { return {cpu_diff(), size()}; }
  std::span<float> mutable_values() { return {mutable_cpu_data(), size()}; }
  std::span<float> mutable_gradients() { return {mutable_cpu_diff(), size()}; }

  // These return the CPU's array for a caller that keeps it across passes, until the blob grows. While it is held, each
  // pass takes it to have changed, and ends by bringing it up to date.
  std::shared_ptr<float> ViewData();
  std::shared_ptr<float> ViewDiff();

  // Uses the other blob's storage from now on. The counts must be equal.
  void ShareData(const Blob& other);
  void ShareDiff(const Blob& other);
  // These return handles to the storage, which are equal for blobs that share it. Buffer is private to the library.
  const std::shared_ptr<Buffer>& data_buffer() const { return data_; }
  const std::shared_ptr<Buffer>& diff_buffer() const { return diff_; }

 private:
  std::size_t size() const { return static_cast<std::size_t>(count_); }
  std::int64_t AxisOrOne(int axis) const { return axis < num_axes() ? shape_[axis] : 1; }
  Buffer& Sized(Buffer& buffer) const;
  Buffer& Checked(Buffer& buffer, Device device, std::size_t element_size) const;
  const void* Read(Buffer& buffer, Device device, std::size_t element_size) const;
  void* Modify(Buffer& buffer, Device device, std::size_t element_size);

  Shape shape_;
  std::int64_t count_ = 0;
  std::shared_ptr<Buffer> data_;
  std::shared_ptr<Buffer> diff_;
};

using Blobs = std::vector<Blob*>;

}  // namespace framework
