// The kernels of compute/pooled_batch_norm.hpp.
#pragma once

#include <cmath>
#include <cstdint>

#include "framework/compute/batch_norm_kernels.hpp"
#include "framework/compute/pooling_kernels.hpp"

namespace framework {

// Runs over the top's Images. It finds the cell of each window that normalising is going to make the largest.
template <class T, int kSide>
struct PoolBySignOfScale {
  static constexpr bool kWideAnywhere = true;

  PoolingGeometry geometry;
  const float* gamma;  // It may be null.
  const T* x;
  T* chosen_x;
  std::uint8_t* chosen;

  template <int N>
  HOST_DEVICE void Run(const Position& p, std::int64_t i) const {
    const SquareWindow<T, N, kSide> window(geometry, p, x);
    const Pack<float, N> scale = LoadIfPresent<N>(gamma, p.channel);
    Lanes<N> best;
    Pack<std::uint8_t, N> cells;
    UNROLL
    for (int j = 0; j < N; ++j) {
      const float sign = gamma == nullptr || scale[j] > 0 ? 1 : scale[j] < 0 ? -1 : 0;
      int cell = 0;
      UNROLL
      for (int k = 0; k < kSide * kSide; ++k) {
        const float value = window.values[k][j];
        const bool wins = k == 0 || sign * value > sign * best[j];
        best[j] = wins ? value : best[j];
        cell = wins ? geometry.CellInWindow(window.row(k), window.column(k), p.row, p.column) : cell;
      }
      cells.element[j] = static_cast<std::uint8_t>(cell);
    }
    Store(chosen_x + i, best);
    Store(chosen + i, cells);
  }
};

// The terms of dx = gain (g - g_mean - (x - mean) along_x), each an array over the channels.
struct GradientTerms {
  float* gain;
  float* g_mean;
  float* mean;
  float* along_x;
};

// Runs over Indices, one for each channel.
struct GatherGradientTerms {
  Normalization normalization;
  const GradientMoments* gradient_moments;
  GradientTerms terms;

  HOST_DEVICE void operator()(std::int64_t c) const {
    const Normalization::Factors<1> factors = normalization.Constants(LaneChannels<1>{c});
    terms.gain[c] = factors.gain[0];
    terms.g_mean[c] = gradient_moments[c].mean;
    terms.mean[c] = factors.mean[0];
    terms.along_x[c] = gradient_moments[c].along_x;
  }
};

// Sends the pooled gradient to the chosen cells, and on through the normalisation. It runs over Domain().
template <class T, int kSide>
struct NormalizePooledGradient : ChosenCellGradientByBlocks<T, kSide> {
  GradientTerms terms;
  const T* x;

  template <int N>
  HOST_DEVICE void Run(const Position& p, std::int64_t /*block*/) const {
    Pack<T, N> inputs[4];
    UNROLL
    for (int k = 0; k < 4; ++k) {
      const std::int64_t at = this->CellOf(p, k);
      inputs[k] = LoadIfPresent<N>(at >= 0 ? x : nullptr, at);
    }
    const Pack<float, N> gain = Load<N>(terms.gain + p.channel);
    const Pack<float, N> g_mean = Load<N>(terms.g_mean + p.channel);
    const Pack<float, N> mean = Load<N>(terms.mean + p.channel);
    const Pack<float, N> along_x = Load<N>(terms.along_x + p.channel);
    this->template Send<N>(p, [&](int k, const Lanes<N>& g) {
      return MakeLanes<N>([&](int j) { return gain[j] * (g[j] - g_mean[j] - (inputs[k][j] - mean[j]) * along_x[j]); });
    });
  }
};

}  // namespace framework
