// The part of a Blob that does not depend on its element type.
#pragma once

#include <cstddef>
#include <initializer_list>
#include <memory>
#include <string>
#include <vector>

#include "caffe/proto/caffe.pb.h"

namespace caffe {
namespace detail {

enum class Array { kData, kDiff };
enum class Place { kHost, kGpu };
struct BlobState;

// An element has up to four bytes.
class AnyBlob {
 public:
  AnyBlob();
  AnyBlob(const AnyBlob&) = delete;
  AnyBlob& operator=(const AnyBlob&) = delete;
  ~AnyBlob();

  void Reshape(const std::vector<int>& shape);
  void Reshape(std::initializer_list<int> shape) { Reshape(std::vector<int>(shape)); }
  void Reshape(const BlobShape& shape);
  void Reshape(int num, int channels, int height, int width) { Reshape({num, channels, height, width}); }
  void ReshapeLike(const AnyBlob& other);

  const std::vector<int>& shape() const;
  int shape(int axis) const { return shape()[CanonicalAxisIndex(axis)]; }
  const int* gpu_shape() const;
  std::string shape_string() const;
  bool ShapeEquals(const BlobProto& other) const;
  int num_axes() const { return static_cast<int>(shape().size()); }
  int CanonicalAxisIndex(int axis) const;

  int count() const;
  int count(int start_axis, int end_axis) const;
  int count(int start_axis) const { return count(start_axis, num_axes()); }

  int LegacyShape(int axis) const;  // Returns 1 for an axis that the blob lacks, of at most four.
  int num() const { return LegacyShape(0); }
  int channels() const { return LegacyShape(1); }
  int height() const { return LegacyShape(2); }
  int width() const { return LegacyShape(3); }
  int offset(int n, int c = 0, int h = 0, int w = 0) const;
  int offset(const std::vector<int>& indices) const;

  void ShareData(const AnyBlob& other);
  void ShareDiff(const AnyBlob& other);
  void CopyFrom(const AnyBlob& source, bool copy_diff = false, bool reshape = false);

  // The members below are not Caffe's.
  const void* Read(Array array, Place place) const;
  void* Write(Array array, Place place) const;
  void UseForeignData(void* values, Place place);
  void ReadProto(const BlobProto& proto, bool reshape);
  void WriteProto(BlobProto* proto, bool write_diff) const;
  BlobState& state() const { return *state_; }

 private:
  std::unique_ptr<BlobState> state_;
};

}  // namespace detail
}  // namespace caffe
