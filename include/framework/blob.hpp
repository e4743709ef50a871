// An N-dimensional array of values and their gradients.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "framework/buffer.hpp"
#include "framework/device.hpp"
#include "framework/format.hpp"

namespace framework {

// Pointers stay valid until the blob grows or its net is planned again. Read through the const accessors where you
// can: a mutable one makes the other device's copy stale.
class Blob {
 public:
  Blob() = default;  // No axes and no elements, until it is reshaped.
  explicit Blob(const Shape& shape) { Reshape(shape); }
  Blob(const Blob&) = delete;
  Blob& operator=(const Blob&) = delete;
  ~Blob() = default;

  // Memory only grows. Throws if the shape is negative or beyond the limits in format.hpp.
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

  // The first four axes, or 1 for those that are missing.
  std::int64_t num() const { return AxisOrOne(0); }
  std::int64_t channels() const { return AxisOrOne(1); }
  std::int64_t height() const { return AxisOrOne(2); }
  std::int64_t width() const { return AxisOrOne(3); }

  // Plain fp32, unless the layer's traits accept other formats.
  Format format(Device device) const { return data_->format(device); }
  // The elements as they lie in memory, around `axis`. Channels-last blobs can be seen around axis 1 only.
  Extent ExtentAround(int axis, Device device) const;

  // On the CPU, these are always plain.
  const float* cpu_data() const { return Sized(*data_).ReadPlain(); }
  const float* cpu_diff() const { return Sized(*diff_).ReadPlain(); }
  const float* gpu_data() const { return data(Device::kGpu); }
  const float* gpu_diff() const { return diff(Device::kGpu); }
  float* mutable_cpu_data() { return Sized(*data_).ModifyPlain(); }
  float* mutable_cpu_diff() { return Sized(*diff_).ModifyPlain(); }
  float* mutable_gpu_data() { return mutable_data(Device::kGpu); }
  float* mutable_gpu_diff() { return mutable_diff(Device::kGpu); }

  // For code that serves both devices. The array has format(device), whose element type is T.
  template <class T = float>
  const T* data(Device device) const {
    return static_cast<const T*>(Checked(*data_, device, sizeof(T)).Read(device));
  }
  template <class T = float>
  const T* diff(Device device) const {
    return static_cast<const T*>(Checked(*diff_, device, sizeof(T)).Read(device));
  }
  template <class T = float>
  T* mutable_data(Device device) {
    return static_cast<T*>(Checked(*data_, device, sizeof(T)).Modify(device));
  }
  template <class T = float>
  T* mutable_diff(Device device) {
    return static_cast<T*>(Checked(*diff_, device, sizeof(T)).Modify(device));
  }

  // The host arrays as ranges.
  std::span<const float> values() const { return {cpu_data(), size()}; }
  std::span<const float> gradients() const { return {cpu_diff(), size()}; }
  std::span<float> mutable_values() { return {mutable_cpu_data(), size()}; }
  std::span<float> mutable_gradients() { return {mutable_cpu_diff(), size()}; }

  const std::shared_ptr<Buffer>& data_buffer() const { return data_; }
  const std::shared_ptr<Buffer>& diff_buffer() const { return diff_; }
  // Uses the other blob's storage from now on. The counts must be equal.
  void ShareData(const Blob& other);
  void ShareDiff(const Blob& other);
  // Goes back to storage of its own, with a copy of the values.
  void UnshareData();
  void UnshareDiff();

 private:
  std::size_t size() const { return static_cast<std::size_t>(count_); }
  std::int64_t AxisOrOne(int axis) const { return axis < num_axes() ? shape_[axis] : 1; }
  Buffer& Sized(Buffer& buffer) const;
  Buffer& Checked(Buffer& buffer, Device device, std::size_t element_size) const;

  Shape shape_;
  std::int64_t count_ = 0;
  std::shared_ptr<Buffer> data_ = Buffer::Create();
  std::shared_ptr<Buffer> diff_ = Buffer::Create();
};

using Blobs = std::vector<Blob*>;

}  // namespace framework
