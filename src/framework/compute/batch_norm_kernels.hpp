// Batch normalisation (Ioffe and Szegedy, 2015) with all that usually follows it:
//
//   y = activation(gamma (x - mean) / sqrt(variance + eps) + beta + residual)
//
// Each direction is two passes over the activations, one for sums and one for results, whichever parts are present.
#pragma once

#include <cmath>
#include <concepts>
#include <cstdint>
#include <utility>

#include "framework/kit/activation.hpp"
#include "framework/kit/domains.hpp"

namespace framework {

// What the forward pass computes for each channel.
struct ChannelMoments {
  float mean;
  float inverse_deviation;
};

// What the backward pass computes for each channel: dx = gamma inverse_deviation (g - mean - (x - x's mean) along_x).
struct GradientMoments {
  float mean;
  float along_x;
};

// Caffe's three running sums.
struct RunningSums {
  float fraction;
  float* mean_sum;
  float* variance_sum;
  float* weight_sum;
  bool stores_averages;  // If set, the running sums hold averages, and their weight is 1.
  double unbiasing;      // The factor m / (m - 1) for a variance of m values.
  bool stores_inverse_deviation;
  float eps;
  const std::int64_t* pass;  // It is null unless the first passes replace the averages.
  int replacing_passes;

  HOST_DEVICE void Add(std::int64_t channel, float mean, double variance) const {
    const float kept = pass != nullptr && *pass < replacing_passes ? 0 : fraction;
    const float weight = stores_averages ? 1 - kept : 1;
    const auto spread = static_cast<float>(variance * unbiasing);
    const float old_mean = mean_sum[channel];
    const float old_spread = variance_sum[channel];
    mean_sum[channel] = kept * old_mean + weight * mean;
    variance_sum[channel] = kept * old_spread + weight * (stores_inverse_deviation ? 1 / sqrtf(spread + eps) : spread);
    if (channel == 0) *weight_sum = stores_averages ? 1 : fraction * *weight_sum + 1;
  }
};

// Computes the batch's moments over ChannelSums, and adds them to the running sums.
template <class T>
struct MomentsOfBatch {
  const T* x;
  std::int64_t channel_stride;
  double share;  // One over the number of values in a channel.
  float eps;
  RunningSums running;
  ChannelMoments* moments;

  // The sums are taken around the channel's first value. Around zero, a large mean would cancel the variance's digits.
  template <int N>
  HOST_DEVICE Lanes<N> Constants(const LaneChannels<N>& channel) const {
    return MakeLanes<N>([&](int j) { return LoadOne(x + channel[j] * channel_stride); });
  }
  template <int N>
  HOST_DEVICE Pack<T, N> Inputs(std::int64_t i) const {
    return Load<N>(x + i);
  }
  template <int N>
  HOST_DEVICE void Add(const Lanes<N>& pivot, const Pack<T, N>& value, std::int64_t /*i*/, Sums<N>& sums) const {
    UNROLL
    for (int j = 0; j < N; ++j) {
      const float offset = value[j] - pivot[j];
      sums.first[j] += offset;
      sums.second[j] += offset * offset;
    }
  }
  HOST_DEVICE void Finish(std::int64_t channel, double sum, double sum_of_squares) const {
    const double offset = sum * share;
    const auto mean = static_cast<float>(LoadOne(x + channel * channel_stride) + offset);
    const double variance = Max(sum_of_squares * share - offset * offset, 0.0);
    running.Add(channel, mean, variance);
    moments[channel] = {mean, 1 / sqrtf(static_cast<float>(variance) + eps)};
  }
};

// Computes the moments that the running sums stand for. It runs over Indices, one for each channel.
struct MomentsFromRunningSums {
  float eps;
  const float* mean_sum;
  const float* variance_sum;
  const float* weight_sum;
  bool stores_inverse_deviation;
  ChannelMoments* moments;

  HOST_DEVICE void operator()(std::int64_t channel) const {
    const float scale = *weight_sum == 0 ? 0 : 1 / *weight_sum;
    const float spread = scale * variance_sum[channel];
    moments[channel] = {scale * mean_sum[channel], stores_inverse_deviation ? spread : 1 / sqrtf(spread + eps)};
  }
};

// Computes gamma (x - mean) / sqrt(variance + eps) + beta. Gamma and beta may be null.
struct Normalization {
  const ChannelMoments* moments;
  const float* gamma;
  const float* beta;

  template <int N>
  struct Factors {
    Lanes<N> mean;
    Lanes<N> gain;
    Lanes<N> shift;

    HOST_DEVICE float Apply(int j, float x) const { return (x - mean[j]) * gain[j] + shift[j]; }
  };

  template <int N>
  HOST_DEVICE Factors<N> Constants(const LaneChannels<N>& c) const {
    return {MakeLanes<N>([&](int j) { return moments[c[j]].mean; }),
            MakeLanes<N>([&](int j) { return moments[c[j]].inverse_deviation * (gamma != nullptr ? gamma[c[j]] : 1); }),
            MakeLanes<N>([&](int j) { return beta != nullptr ? beta[c[j]] : 0; })};
  }
};

// The forward pass, over Channels. `residual` and `positive` may be null.
template <class T, class Function>
struct NormalizeBatch : Normalization {
  const T* x;
  const T* residual;
  Function function;
  std::uint8_t* positive;  // A ReLU's mask: a byte for each N elements, with a bit for each that it lets through.
  T* y;

  template <int N>
  struct Loaded {
    Pack<T, N> x;
    Pack<T, N> residual;
  };

  template <int N>
  HOST_DEVICE Loaded<N> Inputs(std::int64_t i) const {
    return {Load<N>(x + i), LoadIfPresent<N>(residual, i)};
  }
  template <int N>
  HOST_DEVICE void Run(const Factors<N>& f, const Loaded<N>& in, std::int64_t i) const {
    Lanes<N> z = MakeLanes<N>([&](int j) { return f.Apply(j, in.x[j]); });
    AddIfPresent(residual, in.residual, z);
    Store(y + i, ValuesOf(function, z));
    if (!std::same_as<Function, activations::Relu> || positive == nullptr) return;
    unsigned bits = 0;
    UNROLL
    for (int j = 0; j < N; ++j) bits |= z[j] > 0 ? 1U << j : 0;
    positive[static_cast<std::uint64_t>(i) / N] = static_cast<std::uint8_t>(bits);
  }
};

// The backward pass has three ways to find the activation's derivative. Each loads what it needs with Inputs, and is
// given the activation's input without the residual.

// This one reads a ReLU's mask, which is null where there is no activation.
struct DerivativeFromMask {
  activations::Relu relu;
  const std::uint8_t* positive;

  template <int N>
  HOST_DEVICE unsigned Inputs(std::int64_t i) const {
    return positive != nullptr ? positive[static_cast<std::uint64_t>(i) / N] : ~0U;
  }
  template <int N>
  HOST_DEVICE Lanes<N> At(const Lanes<N>& /*z*/, unsigned mask) const {
    return MakeLanes<N>([&](int j) { return (mask >> j & 1) != 0 ? 1 : relu.negative_slope; });
  }
};

// This one needs no mask for a ReLU, but holds only without a residual.
struct DerivativeFromSign {
  activations::Relu relu;

  template <int N>
  HOST_DEVICE unsigned Inputs(std::int64_t /*i*/) const {
    return 0;
  }
  template <int N>
  HOST_DEVICE Lanes<N> At(const Lanes<N>& z, unsigned /*unused*/) const {
    return DerivativesOf(relu, z);
  }
};

// This one serves any activation, and reads the residual again unless that is null.
template <class T>
struct DerivativeFromInput {
  Activation activation;
  const T* residual;

  template <int N>
  HOST_DEVICE Pack<T, N> Inputs(std::int64_t i) const {
    return LoadIfPresent<N>(residual, i);
  }
  template <int N>
  HOST_DEVICE Lanes<N> At(Lanes<N> z, const Pack<T, N>& addend) const {
    AddIfPresent(residual, addend, z);
    return Activation::DerivativesAtInput(activation, z);
  }
};

// What both backward kernels read. g, the gradient before the activation, is (dy + second_dy) times its derivative.
template <class T, class Derivative>
struct GradientInputs : Normalization {
  const T* x;  // This is null if nothing in the backward pass depends on x.
  const T* dy;
  const T* second_dy;  // This is the gradient from another consumer of y, or null.
  Derivative derivative;

  template <int N>
  struct Loaded {
    Pack<T, N> x;
    Pack<T, N> dy;
    Pack<T, N> second_dy;
    decltype(std::declval<Derivative>().template Inputs<N>(0)) for_derivative;
  };

  template <int N>
  HOST_DEVICE Loaded<N> Inputs(std::int64_t i) const {
    return {LoadIfPresent<N>(x, i), Load<N>(dy + i), LoadIfPresent<N>(second_dy, i), derivative.template Inputs<N>(i)};
  }

  template <int N>
  HOST_DEVICE Lanes<N> Gradient(const Factors<N>& f, const Loaded<N>& in) const {
    const Lanes<N> factor = derivative.At(MakeLanes<N>([&](int j) { return f.Apply(j, in.x[j]); }), in.for_derivative);
    Lanes<N> sum = MakeLanes<N>([&](int j) { return in.dy[j]; });
    AddIfPresent(second_dy, in.second_dy, sum);
    return MakeLanes<N>([&](int j) { return sum[j] * factor[j]; });
  }
};

// Sums the gradients of gamma and beta over ChannelSums. Each of the last four pointers may be null.
template <class T, class Derivative>
struct SumGradients : GradientInputs<T, Derivative> {
  double share;          // One over the number of values in a channel.
  T* residual_gradient;  // Receives g.
  float* gamma_gradient;
  float* beta_gradient;
  GradientMoments* gradient_moments;

  template <int N, class Loaded>
  HOST_DEVICE void Add(const Normalization::Factors<N>& f, const Loaded& in, std::int64_t i, Sums<N>& sums) const {
    const Lanes<N> g = this->Gradient(f, in);
    if (residual_gradient != nullptr) Store(residual_gradient + i, g);
    UNROLL
    for (int j = 0; j < N; ++j) {
      sums.first[j] += g[j];
      sums.second[j] += g[j] * (in.x[j] - f.mean[j]);
    }
  }
  HOST_DEVICE void Finish(std::int64_t c, double g_sum, double g_x_sum) const {
    const double inverse_deviation = this->moments[c].inverse_deviation;
    if (gamma_gradient != nullptr) gamma_gradient[c] += static_cast<float>(g_x_sum * inverse_deviation);
    if (beta_gradient != nullptr) beta_gradient[c] += static_cast<float>(g_sum);
    if (gradient_moments == nullptr) return;
    gradient_moments[c] = {static_cast<float>(g_sum * share),
                           static_cast<float>(g_x_sum * share * inverse_deviation * inverse_deviation)};
  }
};

// Computes the gradient of x, over Channels.
template <class T, class Derivative>
struct NormalizeBatchGradient : GradientInputs<T, Derivative> {
  const GradientMoments* gradient_moments;  // This is null with stored statistics, which are constants.
  T* dx;

  template <int N>
  struct GradientFactors : Normalization::Factors<N> {
    Lanes<N> g_mean;
    Lanes<N> along_x;
  };

  template <int N>
  HOST_DEVICE GradientFactors<N> Constants(const LaneChannels<N>& c) const {
    return {Normalization::Constants(c),
            MakeLanes<N>([&](int j) { return gradient_moments != nullptr ? gradient_moments[c[j]].mean : 0; }),
            MakeLanes<N>([&](int j) { return gradient_moments != nullptr ? gradient_moments[c[j]].along_x : 0; })};
  }
  template <int N, class Loaded>
  HOST_DEVICE void Run(const GradientFactors<N>& f, const Loaded& in, std::int64_t i) const {
    const Lanes<N> g = this->Gradient(f, in);
    Store(dx + i,
          MakeLanes<N>([&](int j) { return f.gain[j] * (g[j] - f.g_mean[j] - (in.x[j] - f.mean[j]) * f.along_x[j]); }));
  }
};

}  // namespace framework
