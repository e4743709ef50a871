// A convolution of channels-last images as a matrix product with a row for each pixel. For each cell of the window, a
// row is a pointer into the image, or to zeros, so nothing is copied (Dukhan, 2019).
#include <algorithm>
#include <vector>

#include "framework/compute/convolution/cpu/method.hpp"
#include "framework/compute/convolution/cpu/panels.hpp"
#include "framework/cpu/blas.hpp"

namespace framework::cpu {
namespace {

// Twelve sums keep two multipliers busy, and leave AVX2 just enough registers. Seven rows divide the usual maps.
constexpr int TileRows(std::int64_t vector_width) { return vector_width == 16 ? 7 : 6; }

struct IndirectProduct {
  ConvolutionGeometry::Axis down;
  ConvolutionGeometry::Axis across;
  std::int64_t in_channels;
  std::int64_t out_channels;
  std::int64_t inputs;  // These two count the channels of one group.
  std::int64_t outputs;
  bool is_pointwise;
  const float* x;
  const float* zeros;
  const float* panels;  // By group, panel, cell of the window and input.
  HostEpilogue epilogue;
  float* y;

  std::int64_t depth() const { return down.kernel * across.kernel * inputs; }

  // Computes one panel's channels of the pixels from `first` up to `end`.
  template <int W>
  void Run(std::int64_t first, std::int64_t end, std::int64_t group, std::int64_t panel) const {
    (2 * panel + 1) * W < outputs ? RunPixels<W, 2>(first, end, group, panel)
                                  : RunPixels<W, 1>(first, end, group, panel);
  }

  template <int W, int kVectors>
  void RunPixels(std::int64_t pixel, std::int64_t end, std::int64_t group, std::int64_t panel) const {
    constexpr int kRows = TileRows(W);
    const float* weights = panels + (group * CeilDiv<std::int64_t>(outputs, 2 * W) + panel) * depth() * 2 * W;
    std::int64_t channels[kVectors];
    for (int i = 0; i < kVectors; ++i) channels[i] = group * outputs + StartOfVector<W>(2 * panel + i, outputs);
    for (; end - pixel > 4; pixel += kRows) RunTile<W, kRows>(pixel, end, group, weights, channels);
    if (end - pixel > 1) {
      RunTile<W, 4>(pixel, end, group, weights, channels);
    } else if (pixel < end) {
      RunTile<W, 1>(pixel, end, group, weights, channels);
    }
  }

  // Rows beyond `end` repeat the last pixel, and are not stored.
  template <int W, int kRows, int kVectors>
  void RunTile(std::int64_t first, std::int64_t end, std::int64_t group, const float* weights,
               const std::int64_t (&channels)[kVectors]) const {
    Vector<W> sums[kRows * kVectors] = {};
    const float* rows[kRows];
    if (is_pointwise) {
      for (int row = 0; row < kRows; ++row)
        rows[row] = x + std::min(first + row, end - 1) * in_channels + group * inputs;
      Accumulate<W, kRows, kVectors>(rows, weights, sums);
    } else {
      Corner corners[kRows];
      FindCorners(first, end, group, corners);
      for (std::int64_t i = 0; i < down.kernel; ++i) {
        for (std::int64_t j = 0; j < across.kernel; ++j, weights += inputs * 2 * W) {
          for (int row = 0; row < kRows; ++row)
            rows[row] = CellOf(corners[row], i * down.dilation, j * across.dilation);
          Accumulate<W, kRows, kVectors>(rows, weights, sums);
        }
      }
    }
    const auto place_of = [&](int i) {
      return Place{channels[i % kVectors], (first + i / kVectors) * out_channels + channels[i % kVectors]};
    };
    if (end - first >= kRows) return StoreTile<W>(sums, kRows * kVectors, epilogue, place_of, y);
    StoreTile<W>(sums, static_cast<int>(end - first) * kVectors, epilogue, place_of, y);
  }

  template <int W, int kRows, int kVectors>
  void Accumulate(const float* const (&rows)[kRows], const float* weights, Vector<W> (&sums)[kRows * kVectors]) const {
    const std::int64_t next_panel = depth() * 2 * W;
#pragma GCC unroll 2
    for (std::int64_t k = 0; k < inputs; ++k, weights += 2 * W) {
      Vector<W> across_panel[kVectors];
      for (int i = 0; i < kVectors; ++i) across_panel[i] = LoadVector<W>(weights + i * W);
      __builtin_prefetch(weights + next_panel, 0, 2);
#pragma GCC unroll 16
      for (int i = 0; i < kRows * kVectors; ++i) sums[i] += rows[i / kVectors][k] * across_panel[i % kVectors];
    }
  }

  // The first cell of a pixel's window, which may lie outside the image.
  struct Corner {
    std::int64_t row;
    std::int64_t column;
    std::int64_t index;
  };

  template <int kRows>
  void FindCorners(std::int64_t first, std::int64_t end, std::int64_t group, Corner (&corners)[kRows]) const {
    std::int64_t image = first;
    std::int64_t column = TakeCoordinate(image, across.out);
    std::int64_t row = TakeCoordinate(image, down.out);
    for (int i = 0; i < kRows; ++i) {
      Corner& corner = corners[i];
      corner = {row * down.stride - down.pad, column * across.stride - across.pad, 0};
      corner.index = ((image * down.in + corner.row) * across.in + corner.column) * in_channels + group * inputs;
      if (first + i + 1 >= end || ++column < across.out) continue;
      column = 0;
      if (++row < down.out) continue;
      row = 0;
      ++image;
    }
  }

  const float* CellOf(const Corner& corner, std::int64_t row, std::int64_t column) const {
    const bool is_inside = static_cast<std::uint64_t>(corner.row + row) < static_cast<std::uint64_t>(down.in) &&
                           static_cast<std::uint64_t>(corner.column + column) < static_cast<std::uint64_t>(across.in);
    return is_inside ? x + (corner.index + (row * across.in + column) * in_channels) : zeros;
  }
};

void CutIntoPanels(const FilterView& all, std::int64_t groups, float* panels) {
  const std::int64_t count = CeilDiv(all.outputs, 2 * VectorWidth());
  ForEachWithVectors(groups * count, all.cells * all.inputs * VectorWidth(), [=]<int W>(std::int64_t job) {
    const FilterView filters = all.Group(job / count);
    float* panel = panels + job * filters.cells * filters.inputs * 2 * W;
    for (int half = 0; half < 2; ++half) {
      const std::int64_t output = StartOfVector<W>(2 * (job % count) + half, filters.outputs);
      for (std::int64_t input = 0; input < filters.inputs; ++input) {
        for (std::int64_t cell = 0; cell < filters.cells; ++cell) {
          StoreVector(panel + ((cell * filters.inputs + input) * 2 + half) * W, filters.Gather<W>(input, output, cell));
        }
      }
    }
  });
}

// Returns how many pixels meet each panel before the next pixels do. Few weights stay in the cache, and then the
// results are best written in their order. Otherwise it is the pixels that stay.
std::int64_t PixelsAtOnce(const ConvolutionGeometry& g) {
  constexpr std::int64_t kCachedFloats = 1 << 16;
  const std::int64_t rows = TileRows(VectorWidth());
  if (g.out_channels * g.filter_size() <= kCachedFloats) return 2 * rows;
  const std::int64_t pixels = g.batch * g.out_area();
  const std::int64_t most = std::max(kCachedFloats / std::max(g.in_channels, g.out_channels / 4), 9 * rows);
  return CeilDiv(CeilDiv(pixels, CeilDiv(pixels, most)), rows) * rows;
}

class IndirectMethod final : public Method {
  bool Suits(const ConvolutionGeometry& g, ConvolutionPass pass) const override {
    constexpr std::int64_t kFewestInputs = 8;  // With fewer, finding the rows takes longer than multiplying them.
    if (VectorWidth() == 0 || (g.num_axes > 2 && !g.IsPointwise())) return false;
    if (pass == ConvolutionPass::kFilter) return g.IsPointwise() && g.groups == 1;
    const bool backward = pass == ConvolutionPass::kData;
    if (backward && g.Product(&ConvolutionGeometry::Axis::stride) > 1) return false;
    const FilterView view = FilterView::Of(g, {}, backward);
    return view.outputs >= VectorWidth() && (view.inputs >= kFewestInputs || g.IsPointwise());
  }

  bool RunForward(const ConvolutionGeometry& geometry, const float* x, const Filters& filters,
                  const HostEpilogue& epilogue, float* y, Workspace& /*workspace*/) override {
    return Convolve(geometry, x, PanelsFor(geometry, filters, /*backward=*/false), epilogue, y);
  }

  bool RunBackwardData(const ConvolutionGeometry& geometry, const float* dy, const Filters& filters, float* dx,
                       Workspace& /*workspace*/) override {
    return Convolve(Reversed(geometry), dy, PanelsFor(geometry, filters, /*backward=*/true), {}, dx);
  }

  bool RunBackwardFilter(const ConvolutionGeometry& g, const float* x, const float* dy, float* dw,
                         Workspace& /*workspace*/) override {
    Gemm(
        {.m = g.out_channels, .n = g.in_channels, .k = g.batch * g.out_area(), .transpose_a = true, .accumulate = true},
        dy, x, dw);
    return true;
  }

  const float* PanelsFor(const ConvolutionGeometry& g, const Filters& filters, bool backward) {
    const FilterView view = FilterView::Of(g, filters, backward);
    const std::int64_t width = 2 * VectorWidth();
    return panels_.Get(filters, backward, g.groups * CeilDiv(view.outputs, width) * width * view.cells * view.inputs,
                       [&](float* fresh) { CutIntoPanels(view, g.groups, fresh); });
  }

  bool Convolve(const ConvolutionGeometry& g, const float* x, const float* panels, const HostEpilogue& epilogue,
                float* y) {
    zeros_.resize(g.in_channels / g.groups);
    const IndirectProduct product{.down = g.num_axes > 1 ? g.axis[0] : ConvolutionGeometry::Axis{},
                                  .across = g.axis[g.num_axes - 1],
                                  .in_channels = g.in_channels,
                                  .out_channels = g.out_channels,
                                  .inputs = g.in_channels / g.groups,
                                  .outputs = g.out_channels / g.groups,
                                  .is_pointwise = g.IsPointwise(),
                                  .x = x,
                                  .zeros = zeros_.data(),
                                  .panels = panels,
                                  .epilogue = epilogue,
                                  .y = y};
    const std::int64_t pixels = g.batch * g.out_area();
    const std::int64_t block = std::min(PixelsAtOnce(g), pixels);
    const std::int64_t groups = g.groups;
    const std::int64_t panels_in_group = CeilDiv(product.outputs, 2 * VectorWidth());
    ForEachWithVectors(CeilDiv(pixels, block) * groups * panels_in_group, 4 * (block + 4) * product.depth(),
                       [=]<int W>(std::int64_t job) {
                         const std::int64_t panel = TakeCoordinate(job, panels_in_group);
                         const std::int64_t group = TakeCoordinate(job, groups);
                         product.Run<W>(job * block, std::min((job + 1) * block, pixels), group, panel);
                       });
    return true;
  }

  PanelCache panels_;
  std::vector<float> zeros_;
};

}  // namespace

}  // namespace framework::cpu

namespace framework {

std::unique_ptr<ConvolutionMethod> MakeIndirectMethod() { return std::make_unique<cpu::IndirectMethod>(); }

}  // namespace framework
