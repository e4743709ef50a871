#include "framework/io/blob_proto.hpp"

#include <algorithm>

#include "framework/error.hpp"
#include "framework/io/binary_proto.hpp"
#include "framework/io/raw_values.hpp"
#include "framework/kit/element_types.hpp"

namespace framework {
namespace {

using Floats = google::protobuf::RepeatedField<float>;
using Doubles = google::protobuf::RepeatedField<double>;

int SizeOf(const Floats& floats, const Doubles& doubles) { return doubles.empty() ? floats.size() : doubles.size(); }

void Copy(const Floats& floats, const Doubles& doubles, float* out) {
  if (doubles.empty()) {
    std::ranges::copy(floats, out);
  } else {
    std::ranges::transform(doubles, out, [](double value) { return static_cast<float>(value); });
  }
}

bool HasPlainValues(const caffe::BlobProto& proto) { return SizeOf(proto.data(), proto.double_data()) > 0; }

std::int64_t ValueCount(const caffe::BlobProto& proto) {
  return HasPlainValues(proto) ? SizeOf(proto.data(), proto.double_data()) : RawValues(proto).size();
}

void CopyValuesTo(const caffe::BlobProto& proto, float* out) {
  if (HasPlainValues(proto)) {
    Copy(proto.data(), proto.double_data(), out);
  } else {
    RawValues(proto).CopyTo(out);
  }
}

void CheckSize(const caffe::BlobProto& proto, std::int64_t size, std::int64_t count, const char* what) {
  if (size == count) return;
  throw Error(Text("a blob of shape ", ToString(ShapeOf(proto).axes), " has ", size, ' ', what, "; it needs ", count));
}

}  // namespace

Shape ToShape(const caffe::BlobShape& proto) { return {proto.dim().begin(), proto.dim().end()}; }

bool StoredShape::Matches(const Shape& shape) const {
  if (!padded || shape.size() >= axes.size()) return shape == axes;
  Shape full(axes.size() - shape.size(), 1);
  full.insert(full.end(), shape.begin(), shape.end());
  return full == axes;
}

StoredShape ShapeOf(const caffe::BlobProto& proto) {
  if (proto.has_num() || proto.has_channels() || proto.has_height() || proto.has_width()) {
    return {.axes = {proto.num(), proto.channels(), proto.height(), proto.width()}, .padded = true};
  }
  return {.axes = ToShape(proto.shape())};
}

bool ShapeMatches(const caffe::BlobProto& proto, const Shape& shape) { return ShapeOf(proto).Matches(shape); }

void CopyValues(const caffe::BlobProto& proto, std::span<float> values) {
  CheckSize(proto, ValueCount(proto), std::ssize(values), "values");
  CopyValuesTo(proto, values.data());
}

void CopyFromProto(const caffe::BlobProto& proto, Blob& blob) {
  const Shape shape = ShapeOf(proto).axes;
  const int diffs = SizeOf(proto.diff(), proto.double_diff());
  CheckSize(proto, ValueCount(proto), Count(shape), "values");
  if (diffs > 0) CheckSize(proto, diffs, Count(shape), "diffs");
  blob.Reshape(shape);
  CopyValuesTo(proto, blob.mutable_cpu_data());
  if (diffs > 0) Copy(proto.diff(), proto.double_diff(), blob.mutable_cpu_diff());
}

void ToProto(const Blob& blob, caffe::BlobProto& proto, bool with_diff) {
  if (blob.count() * static_cast<std::int64_t>(sizeof(float)) > kMaxProtoBytes) {
    throw Error(Text("a blob of shape ", ToString(blob.shape()), " is over protobuf's limit of 2 GB; use HDF5"));
  }
  proto.Clear();
  proto.mutable_shape()->mutable_dim()->Add(blob.shape().begin(), blob.shape().end());
  const std::span<const float> values = blob.values();
  proto.mutable_data()->Add(values.begin(), values.end());
  if (!with_diff) return;
  const std::span<const float> gradients = blob.gradients();
  proto.mutable_diff()->Add(gradients.begin(), gradients.end());
}

void ReadBlobFile(const std::filesystem::path& file, Blob& blob) {
  caffe::BlobProto proto;
  ReadBinaryProto(file, "a binary BlobProto, such as a mean file", proto);
  const Origin origin(file.string());
  if (ValueCount(proto) == 0) {
    throw Error(origin, "holds no values; give a binary BlobProto, such as compute_image_mean writes");
  }
  try {
    CopyFromProto(proto, blob);
  } catch (const Error& error) {
    throw Error(origin, error.message());
  }
}

}  // namespace framework
