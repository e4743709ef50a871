#include "framework/blob.hpp"

#include <functional>
#include <numeric>

#include "framework/core/buffer.hpp"
#include "framework/error.hpp"

namespace framework {
namespace {

void RequireSameCount(const Blob& blob, const Blob& other) {
  if (blob.count() == other.count()) return;
  throw Error(Text("a blob of shape ", ToString(blob.shape()), " cannot share the storage of one of shape ",
                   ToString(other.shape())));
}

}  // namespace

Blob::Blob() : data_(Buffer::Create()), diff_(Buffer::Create()) {}

void Blob::Reshape(const Shape& shape) {
  count_ = Count(shape);
  shape_ = shape;
  const Extent extent{.outer = num(), .channels = channels(), .inner = num_axes() > 2 ? count(2) : 1};
  data_->Resize(extent);
  diff_->Resize(extent);
}

void Blob::ReshapeLike(const Blob& other) {
  const bool never_shaped = other.shape_.empty() && other.count_ == 0;  // Such a blob is empty, unlike a scalar.
  Reshape(never_shaped ? Shape{0} : other.shape_);
}

int Blob::CanonicalAxis(int axis) const {
  if (axis < -num_axes() || axis >= num_axes()) {
    throw Error(Text("there is no axis ", axis, " in a blob of shape ", ToString(shape_)));
  }
  return axis < 0 ? axis + num_axes() : axis;
}

std::int64_t Blob::count(int first_axis, int end_axis) const {
  if (first_axis < 0 || first_axis > end_axis || end_axis > num_axes()) {
    throw Error(
        Text("there are no axes from ", first_axis, " up to ", end_axis, " in a blob of shape ", ToString(shape_)));
  }
  return std::accumulate(shape_.begin() + first_axis, shape_.begin() + end_axis, std::int64_t{1}, std::multiplies{});
}

Extent Blob::ExtentAround(int axis, Device device) const {
  axis = CanonicalAxis(axis);
  const Extent plain{.outer = count(0, axis), .channels = shape_[axis], .inner = count(axis + 1)};
  if (format(device).layout == Layout::kPlain || axis == 0) return plain;
  if (axis == 1) return {.outer = plain.outer * plain.inner, .channels = plain.channels, .inner = 1};
  return {.outer = shape_[0] * count(2, axis), .channels = plain.channels, .inner = plain.inner * shape_[1]};
}

std::shared_ptr<float> Blob::ViewData() { return Sized(*data_).View(); }
std::shared_ptr<float> Blob::ViewDiff() { return Sized(*diff_).View(); }

void Blob::ShareData(const Blob& other) {
  RequireSameCount(*this, other);
  data_ = other.data_;
}

void Blob::ShareDiff(const Blob& other) {
  RequireSameCount(*this, other);
  diff_ = other.diff_;
}

Format Blob::format(Device device) const { return data_->format(device); }

const float* Blob::cpu_data() const { return Sized(*data_).ReadPlain(); }
const float* Blob::cpu_diff() const { return Sized(*diff_).ReadPlain(); }
float* Blob::mutable_cpu_data() { return Sized(*data_).ModifyPlain(); }
float* Blob::mutable_cpu_diff() { return Sized(*diff_).ModifyPlain(); }

const void* Blob::Read(Buffer& buffer, Device device, std::size_t element_size) const {
  return Checked(buffer, device, element_size).Read(device);
}

// NOLINTNEXTLINE(readability-make-member-function-const): the buffer is part of the blob.
void* Blob::Modify(Buffer& buffer, Device device, std::size_t element_size) {
  return Checked(buffer, device, element_size).Modify(device);
}

Buffer& Blob::Checked(Buffer& buffer, Device device, std::size_t element_size) const {
  const std::size_t stored_size = SizeOf(buffer.format(device).type);
  if (element_size != stored_size) {
    throw Error(Text("this blob has ", stored_size, "-byte elements on that device, not ", element_size, "-byte ones"));
  }
  return Sized(buffer);
}

// Another blob on the same buffer may have been reshaped. Its net will reshape this one too; until then, stay in
// bounds.
Buffer& Blob::Sized(Buffer& buffer) const {
  if (buffer.count() < count_) buffer.Resize({.outer = count_});
  return buffer;
}

}  // namespace framework
