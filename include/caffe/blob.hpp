// An N-dimensional array of values and their gradients.
#pragma once

#include "caffe/common.hpp"
#include "caffe/detail/any_blob.hpp"
#include "caffe/proto/caffe.pb.h"
#include "caffe/syncedmem.hpp"
#include "caffe/util/math_functions.hpp"

constexpr int kMaxBlobAxes = 32;

namespace caffe {

// In CPU mode, a pointer to the host's array of a net's blob stays good across passes, until the blob grows.
template <typename Dtype>
class Blob : public detail::AnyBlob {
  static_assert(sizeof(Dtype) <= sizeof(float), "Demitasse computes in float, not double; use Blob<float>");
  using Array = detail::Array;
  using Place = detail::Place;

 public:
  Blob() = default;
  explicit Blob(const vector<int>& shape) { Reshape(shape); }
  Blob(int num, int channels, int height, int width) { Reshape(num, channels, height, width); }

  const Dtype* cpu_data() const { return static_cast<const Dtype*>(Read(Array::kData, Place::kHost)); }
  Dtype* mutable_cpu_data() { return static_cast<Dtype*>(Write(Array::kData, Place::kHost)); }
  const Dtype* gpu_data() const { return static_cast<const Dtype*>(Read(Array::kData, Place::kGpu)); }
  Dtype* mutable_gpu_data() { return static_cast<Dtype*>(Write(Array::kData, Place::kGpu)); }
  const Dtype* cpu_diff() const { return static_cast<const Dtype*>(Read(Array::kDiff, Place::kHost)); }
  Dtype* mutable_cpu_diff() { return static_cast<Dtype*>(Write(Array::kDiff, Place::kHost)); }
  const Dtype* gpu_diff() const { return static_cast<const Dtype*>(Read(Array::kDiff, Place::kGpu)); }
  Dtype* mutable_gpu_diff() { return static_cast<Dtype*>(Write(Array::kDiff, Place::kGpu)); }
  void set_cpu_data(Dtype* data) { UseForeignData(data, Place::kHost); }
  void set_gpu_data(Dtype* data) { UseForeignData(data, Place::kGpu); }
  shared_ptr<SyncedMemory> data() const { return MemoryOf(Array::kData); }
  shared_ptr<SyncedMemory> diff() const { return MemoryOf(Array::kDiff); }

  Dtype data_at(int n, int c, int h, int w) const { return cpu_data()[offset(n, c, h, w)]; }
  Dtype diff_at(int n, int c, int h, int w) const { return cpu_diff()[offset(n, c, h, w)]; }
  Dtype data_at(const vector<int>& index) const { return cpu_data()[offset(index)]; }
  Dtype diff_at(const vector<int>& index) const { return cpu_diff()[offset(index)]; }

  void FromProto(const BlobProto& proto, bool reshape = true) {
    detail::RequireFloat<Dtype>();
    ReadProto(proto, reshape);
  }
  void ToProto(BlobProto* proto, bool write_diff = false) const {
    detail::RequireFloat<Dtype>();
    WriteProto(proto, write_diff);
  }

  void Update() { AddMultiple(-1, Array::kDiff, 1, Array::kData); }
  void scale_data(Dtype factor) { AddMultiple(factor, Array::kData, 0, Array::kData); }
  void scale_diff(Dtype factor) { AddMultiple(factor, Array::kDiff, 0, Array::kDiff); }
  Dtype asum_data() const { return caffe_cpu_asum(count(), cpu_data()); }
  Dtype asum_diff() const { return caffe_cpu_asum(count(), cpu_diff()); }
  Dtype sumsq_data() const { return caffe_cpu_dot(count(), cpu_data(), cpu_data()); }
  Dtype sumsq_diff() const { return caffe_cpu_dot(count(), cpu_diff(), cpu_diff()); }

 private:
  shared_ptr<SyncedMemory> MemoryOf(Array array) const {
    return shared_ptr<SyncedMemory>(new SyncedMemory(const_cast<Blob*>(this), array, count() * sizeof(Dtype)));
  }

  // Computes y = alpha x + beta y on the current device.
  void AddMultiple(Dtype alpha, Array x, Dtype beta, Array y) {
    const Place place = Caffe::mode() == Caffe::GPU ? Place::kGpu : Place::kHost;
    const auto* from = static_cast<const Dtype*>(Read(x, place));
    detail::Map(place, detail::Formula::kWeightedSum, count(), from, nullptr, static_cast<Dtype*>(Write(y, place)),
                alpha, beta);
  }
};

}  // namespace caffe
