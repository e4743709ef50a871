// Runs one pooling of a batch of images, and keeps what its backward pass needs. Pooling has one Pooler, and SPP has
// one for each level.
#pragma once

#include <cstdint>
#include <memory>

#include "caffe.pb.h"
#include "framework/blob.hpp"
#include "framework/compute/pooling_kernels.hpp"
#include "framework/kit/array.hpp"
#include "framework/kit/context.hpp"
#include "framework/traits.hpp"

namespace framework {

// kSample and kExpectation are stochastic pooling in TRAIN and in TEST. They take plain fp32 only.
enum class PoolingMethod : std::uint8_t { kMaximum, kAverage, kSample, kExpectation };

// Reads the method from a pooling_param or an spp_param.
template <class Fields>
PoolingMethod MethodOf(const Fields& fields, caffe::Phase phase) {
  if (fields.pool() == Fields::MAX) return PoolingMethod::kMaximum;
  if (fields.pool() == Fields::AVE) return PoolingMethod::kAverage;
  return phase == caffe::TRAIN ? PoolingMethod::kSample : PoolingMethod::kExpectation;
}

class Pooler {
 public:
  // This limit is far above real use, and lets the kernels count rows, columns and a window's cells in 32 bits.
  static constexpr std::int64_t kLargestSize = 1 << 28;

  // Returns the traits of a layer that pools plain fp32.
  static Traits PlainTraits(PoolingMethod method) {
    return {.backward_reads = method == PoolingMethod::kExpectation ? Reads::kBottom : Reads::kNothing,
            .replayable = true};
  }

  // With `gives_mask`, Forward is going to be asked for the positions of the maxima.
  void Reshape(PoolingMethod method, const Blob& bottom, const PoolingAxis& rows, const PoolingAxis& columns,
               bool gives_mask = false);

  // `top` has the bottom's format. If that is plain, it may have any shape of the right count. MaxPool describes
  // `mask`.
  void Forward(Device device, LayerContext& context, std::uint64_t seed, const Blob& bottom, Blob& top,
               Blob* mask = nullptr);
  void Backward(Device device, const Blob& top, Blob& bottom);

  std::int64_t saved_bytes() const;
  const PoolingAxis& rows() const { return rows_; }
  const PoolingAxis& columns() const { return columns_; }

 private:
  struct Stages;

  bool AveragesPlanes(Device device, const Blob& bottom) const;
  int SquareSide() const { return rows_.kernel == columns_.kernel ? rows_.kernel : 0; }
  template <class T>
  void FindMaxima(Device device, const PoolingGeometry& geometry, const T* x, T* y, float* mask);
  template <class T>
  void SendToChosenCells(Device device, const PoolingGeometry& geometry, const T* dy, T* dx);
  PoolingGeometry GeometryOn(Device device, const Blob& bottom) const;
  std::int64_t window_cells() const { return std::int64_t{rows_.kernel} * columns_.kernel; }
  // Calls `function` with whichever of the two arrays of chosen cells suits the window's size.
  template <class Function>
  void WithCells(const Function& function);

  PoolingMethod method_ = PoolingMethod::kMaximum;
  PoolingAxis rows_;
  PoolingAxis columns_;
  Array<std::uint8_t> small_cells_;  // The cell that each window chose, if a window has at most 256.
  Array<std::int32_t> large_cells_;  // The same for larger windows.
  std::shared_ptr<Stages> stages_;   // A large window is pooled along the rows first, and then down the columns.
};

}  // namespace framework
