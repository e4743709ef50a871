// One pooling of a batch of images, with what its backward pass needs: all of Pooling, and each level of SPP.
#pragma once

#include <cstdint>

#include "caffe.pb.h"
#include "framework/blob.hpp"
#include "framework/kit/array.hpp"
#include "framework/kit/context.hpp"
#include "framework/layers/vision/pooling_kernels.hpp"
#include "framework/traits.hpp"

namespace framework {

// The last two are stochastic pooling in the two phases. They take plain fp32 only.
enum class PoolingMethod : std::uint8_t { kMaximum, kAverage, kSample, kExpectation };

// From a pooling_param or an spp_param.
template <class Fields>
PoolingMethod MethodOf(const Fields& fields, caffe::Phase phase) {
  if (fields.pool() == Fields::MAX) return PoolingMethod::kMaximum;
  if (fields.pool() == Fields::AVE) return PoolingMethod::kAverage;
  return phase == caffe::TRAIN ? PoolingMethod::kSample : PoolingMethod::kExpectation;
}

class Pooler {
 public:
  // Far above real use, and low enough that the kernels can count rows, columns and a window's cells in 32 bits.
  static constexpr std::int64_t kLargestSize = 1 << 28;

  // For a layer that pools plain fp32.
  static Traits PlainTraits(PoolingMethod method) {
    return {.backward_reads = method == PoolingMethod::kExpectation ? Reads::kBottom : Reads::kNothing,
            .replayable = true};
  }

  void Reshape(PoolingMethod method, const Blob& bottom, const PoolingAxis& rows, const PoolingAxis& columns);

  // `top` has the bottom's format, and if that is plain, any shape of the right count. See MaxPool for `mask`.
  void Forward(Device device, const LayerContext& context, std::uint64_t seed, const Blob& bottom, Blob& top,
               Blob* mask = nullptr);
  void Backward(Device device, const Blob& top, Blob& bottom);

  std::int64_t saved_bytes() const {
    return small_cells_.size() + large_cells_.size() * std::int64_t{sizeof(std::int32_t)};
  }

 private:
  PoolingGeometry GeometryOn(Device device, const Blob& bottom) const;
  std::int64_t window_cells() const { return std::int64_t{rows_.kernel} * columns_.kernel; }
  template <class Function>
  void WithCells(const Function& function);

  PoolingMethod method_ = PoolingMethod::kMaximum;
  PoolingAxis rows_;
  PoolingAxis columns_;
  Array<std::uint8_t> small_cells_;  // The cell that each window chose.
  Array<std::int32_t> large_cells_;
};

}  // namespace framework
