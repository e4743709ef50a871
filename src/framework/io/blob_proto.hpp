// Converts blobs to and from BlobProto messages.
#pragma once

#include <filesystem>
#include <span>

#include "caffe.pb.h"
#include "framework/blob.hpp"

namespace framework {

Shape ToShape(const caffe::BlobShape& proto);

// A blob's shape as it is stored in a file. Old files give every blob four axes, padded with ones on the left.
struct StoredShape {
  Shape axes;
  bool padded = false;

  bool Matches(const Shape& shape) const;
};

StoredShape ShapeOf(const caffe::BlobProto& proto);
bool ShapeMatches(const caffe::BlobProto& proto, const Shape& shape);

// Copies the values, but not the diffs. Throws if their number differs from the size of `values`.
void CopyValues(const caffe::BlobProto& proto, std::span<float> values);

// Gives the blob the proto's shape and values, and its diffs if it has any. If the number of values or diffs does not
// fit the shape, it throws and leaves the blob unchanged.
void CopyFromProto(const caffe::BlobProto& proto, Blob& blob);
void ToProto(const Blob& blob, caffe::BlobProto& proto, bool with_diff = false);

// Reads a file that is one BlobProto, such as a mean file.
void ReadBlobFile(const std::filesystem::path& file, Blob& blob);

}  // namespace framework
