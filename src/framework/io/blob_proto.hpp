// Blobs to and from their protobuf form.
#pragma once

#include <filesystem>
#include <span>

#include "caffe.pb.h"
#include "framework/blob.hpp"

namespace framework {

Shape ToShape(const caffe::BlobShape& proto);

// A shape as a file gives it. Old files give every blob four axes, padded with ones on the left.
struct StoredShape {
  Shape axes;
  bool padded = false;

  bool Matches(const Shape& shape) const;
};

StoredShape ShapeOf(const caffe::BlobProto& proto);
bool ShapeMatches(const caffe::BlobProto& proto, const Shape& shape);

// Copies the values alone. Throws if there are not as many as `values` takes.
void CopyValues(const caffe::BlobProto& proto, std::span<float> values);

// Gives the blob the proto's shape and values, and its diffs if it has any. If a count is wrong, throws and changes
// nothing.
void CopyFromProto(const caffe::BlobProto& proto, Blob& blob);
void ToProto(const Blob& blob, caffe::BlobProto& proto, bool with_diff = false);

// Reads a file that is one BlobProto, such as a mean file.
void ReadBlobFile(const std::filesystem::path& file, Blob& blob);

}  // namespace framework
