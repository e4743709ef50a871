// Holds every variant of the implicit GEMM against sums in float64.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <vector>

#include "framework/compute/convolution/implicit_gemm/kernels.hpp"
#include "framework/compute/convolution/method.hpp"
#include "framework/core/buffer.hpp"
#include "framework/gpu/tensor_cores.hpp"
#include "framework/kit/workspace.hpp"
#include "tests/support/devices.hpp"
#include "tests/support/tensor.hpp"

namespace framework::test {
namespace {

using Axis = ConvolutionGeometry::Axis;

Axis Window(std::int64_t in, std::int64_t kernel, std::int64_t stride = 1, std::int64_t pad = 0,
            std::int64_t dilation = 1) {
  return {in, (in + 2 * pad - dilation * (kernel - 1) - 1) / stride + 1, kernel, stride, pad, dilation};
}

// A convolution on random values, and its three results by their definitions.
struct Case {
  Case(const ConvolutionGeometry& geometry, Precision its_precision)
      : g(geometry),
        precision(its_precision),
        x(ExactIn(precision, Uniform({g.batch, g.in_channels, g.axis[0].in, g.axis[1].in}, 1))),
        w(ExactIn(precision,
                  Uniform({g.out_channels, g.in_channels / g.groups, g.axis[0].kernel, g.axis[1].kernel}, 2))),
        dy(ExactIn(precision, Uniform({g.batch, g.out_channels, g.axis[0].out, g.axis[1].out}, 3))) {}

  template <class Sum>
  struct Results {
    std::vector<Sum> y;
    std::vector<Sum> dx;
    std::vector<Sum> dw;
  };

  template <class Sum>
  Results<Sum> Sums() const {
    Results<Sum> sums{std::vector<Sum>(dy.values.size()), std::vector<Sum>(x.values.size()),
                      std::vector<Sum>(w.values.size())};
    const Axis& rows = g.axis[0];
    const Axis& columns = g.axis[1];
    for (std::int64_t out = 0; out < std::ssize(dy.values); ++out) {
      std::int64_t image = out;
      const std::int64_t left = TakeCoordinate(image, columns.out) * columns.stride - columns.pad;
      const std::int64_t top = TakeCoordinate(image, rows.out) * rows.stride - rows.pad;
      const std::int64_t filter = TakeCoordinate(image, g.out_channels);
      const std::int64_t first = image * g.in_channels + filter / (g.out_channels / g.groups) * w.shape[1];
      for (std::int64_t k = 0; k < g.filter_size(); ++k) {
        std::int64_t channel = k;
        const std::int64_t column = left + TakeCoordinate(channel, columns.kernel) * columns.dilation;
        const std::int64_t row = top + TakeCoordinate(channel, rows.kernel) * rows.dilation;
        if (row < 0 || row >= rows.in || column < 0 || column >= columns.in) continue;
        const std::int64_t in = ((first + channel) * rows.in + row) * columns.in + column;
        const std::int64_t weight = filter * g.filter_size() + k;
        sums.y[out] = std::fma(Sum{x.values[in]}, Sum{w.values[weight]}, sums.y[out]);
        sums.dx[in] = std::fma(Sum{dy.values[out]}, Sum{w.values[weight]}, sums.dx[in]);
        sums.dw[weight] = std::fma(Sum{dy.values[out]}, Sum{x.values[in]}, sums.dw[weight]);
      }
    }
    return sums;
  }

  Format format() const { return {StorageType(precision), Layout::kChannelsLast}; }

  void Fill(Blob& blob, const Tensor& values) const {
    SetValues(blob, values);
    blob.data_buffer()->SetFormat(Device::kGpu, format());
  }

  Results<float> Run(int tile, const Epilogue& epilogue = {}) const {
    Results<float> results;
    if constexpr (kWithCuda) {
      Workspace workspace;
      ConvolutionProblem problem{Device::kGpu, g, format(), format(), precision != Precision::kFp32, &workspace, tile};
      Blob input;
      Blob gradient;
      Blob output;
      Blob weights;
      Fill(input, x);
      Fill(gradient, dy);
      SetValues(weights, w);
      const auto method = MakeImplicitGemmMethod();
      Fill(output, Filled(dy.shape, NAN));
      method->Forward(problem, *input.data_buffer(), weights, epilogue, *output.data_buffer());
      results.y = Values(output).values;
      Fill(output, Filled(x.shape, NAN));
      method->BackwardData(problem, *gradient.data_buffer(), weights, *output.data_buffer());
      results.dx = Values(output).values;
      problem.variant = tile % 2;
      method->BackwardFilter(problem, *input.data_buffer(), *gradient.data_buffer(), weights);
      results.dw = Gradients(weights).values;
    }
    return results;
  }

  ConvolutionGeometry g;
  Precision precision;
  Tensor x;
  Tensor w;
  Tensor dy;
};

// Returns the norm of the error over that of the exact values.
double ErrorOf(const std::vector<float>& actual, const std::vector<double>& exact) {
  double error = 0;
  double norm = 0;
  for (std::size_t i = 0; i < exact.size(); ++i) {
    error += std::pow(actual.at(i) - exact[i], 2);
    norm += std::pow(exact[i], 2);
  }
  return std::sqrt(error / norm);
}

ConvolutionGeometry Geometry(std::int64_t in, std::int64_t out, std::int64_t groups, const Axis& rows,
                             const Axis& columns) {
  return {.batch = 3, .in_channels = in, .out_channels = out, .groups = groups, .num_axes = 2, .axis = {rows, columns}};
}

TEST_ON_GPU(ImplicitGemm, MatchesFloat64InEveryTile) {
  if (!gpu::TensorCoresInUse().in_own_kernels) GTEST_SKIP() << "no usable GPU: this one is older than Ampere";
  const std::vector geometries = {Geometry(136, 152, 1, Window(9, 1), Window(11, 1)),
                                  Geometry(58, 21, 1, Window(19, 1), Window(17, 1)),
                                  Geometry(7, 34, 1, Window(9, 3, 1, 1), Window(8, 3, 1, 1)),
                                  Geometry(16, 24, 1, Window(10, 3, 2, 1), Window(9, 5, 3, 2)),
                                  Geometry(8, 16, 1, Window(7, 1, 2), Window(13, 3, 2, 3, 2)),
                                  Geometry(64, 96, 16, Window(6, 3, 2, 1), Window(5, 2)),
                                  Geometry(15, 18, 3, Window(1, 3, 2, 1), Window(12, 3, 1, 0, 3))};
  for (const ConvolutionGeometry& geometry : geometries) {
    for (const auto& [precision, tolerance] :
         {std::pair{Precision::kFp32, 1e-6}, {Precision::kBf16, 3e-3}, {Precision::kFp16, 4e-4}}) {
      const Case test(geometry, precision);
      const auto exact = test.Sums<double>();
      for (int tile = 0; tile < std::ssize(implicit_gemm::kTiles); ++tile) {
        SCOPED_TRACE(Text(geometry.in_channels, " channels in ", ToString(precision), " with tile ", tile));
        const auto actual = test.Run(tile);
        EXPECT_LT(ErrorOf(actual.y, exact.y), tolerance);
        EXPECT_LT(ErrorOf(actual.dx, exact.dx), tolerance);
        EXPECT_LT(ErrorOf(actual.dw, exact.dw), 1e-5);
      }
    }
  }
}

TEST_ON_GPU(ImplicitGemm, AppliesAnyEpilogue) {
  if (!gpu::TensorCoresInUse().in_own_kernels) GTEST_SKIP() << "no usable GPU: this one is older than Ampere";
  for (const std::int64_t outputs : {40, 38, 37}) {
    const Case test(Geometry(8, outputs, 1, Window(9, 3, 1, 1), Window(7, 1)), Precision::kFp16);
    const Tensor shifts = Uniform({outputs}, 4);
    Blob bias;
    Blob residual;
    SetValues(bias, shifts);
    test.Fill(residual, test.dy);
    for (const bool comes_last : {false, true}) {
      const Activation swish(activations::Swish{1});
      std::vector<double> exact = test.Sums<double>().y;
      for (std::size_t i = 0; i < exact.size(); ++i) {
        const float addend = test.dy.values[i];
        const float sum = static_cast<float>(exact[i]) + shifts.values[i / test.g.out_area() % outputs];
        exact[i] = comes_last ? swish.Value(sum) + addend : swish.Value(sum + addend);
      }
      for (int tile = 0; tile < std::ssize(implicit_gemm::kTiles); ++tile) {
        EXPECT_LT(ErrorOf(test.Run(tile, {&bias, &residual, swish, comes_last}).y, exact), 4e-4)
            << outputs << ' ' << tile;
      }
    }
  }
}

// Plain fp32 here is one fused multiply-add after another. The shortest sum is the shortest that the method is given.
TEST_ON_GPU(ImplicitGemm, SplitFp32HasAtMostTwiceTheErrorOfPlainFp32) {
  if (!gpu::TensorCoresInUse().in_own_kernels) GTEST_SKIP() << "no usable GPU: this one is older than Ampere";
  for (const auto& [channels, kernel] : {std::pair{16, 1}, {64, 1}, {128, 3}}) {
    for (const float least : {-1.F, 0.F}) {
      const Axis axis = Window(6, kernel, 1, kernel / 2);
      Case test(Geometry(channels, channels, 1, axis, axis), Precision::kFp32);
      for (Tensor* tensor : {&test.x, &test.w, &test.dy}) {
        for (float& value : tensor->values) value = (least < 0 ? value : std::abs(value)) / 3;  // That fills every bit.
      }
      const auto exact = test.Sums<double>();
      const auto plain = test.Sums<float>();
      const auto split = test.Run(0);
      SCOPED_TRACE(Text(channels, " channels, with values from ", least));
      EXPECT_LT(ErrorOf(split.y, exact.y), 2 * ErrorOf(plain.y, exact.y));
      EXPECT_LT(ErrorOf(split.dx, exact.dx), 2 * ErrorOf(plain.dx, exact.dx));
      EXPECT_LT(ErrorOf(split.dw, exact.dw), 2 * ErrorOf(plain.dw, exact.dw));
    }
  }
}

}  // namespace
}  // namespace framework::test
