// 3 x 3 convolutions of stride 1 by Winograd's method, which oneDNN does not have for AVX2. The images are cut into
// tiles and transformed; each of the 36 points is then a matrix product over tiles and channels.
#include <algorithm>

#include "framework/compute/convolution/cpu/method.hpp"
#include "framework/compute/convolution/cpu/panels.hpp"
#include "framework/compute/convolution/cpu/winograd_transforms.hpp"

namespace framework::cpu {
namespace {

using winograd::kFilterSide;
using winograd::kPatchSide;
using winograd::kPoints;
using winograd::kTileSide;
using winograd::TransformSquare;

// Strides are padded by a cache line. Powers of two would make the rows of a product compete for one set of the cache.
constexpr std::int64_t kCacheLine = 16;

// A batch of images, as the tiles of a convolution's results see it.
struct TiledImages {
  std::int64_t batch;
  std::int64_t height;
  std::int64_t width;
  std::int64_t channels;
  std::int64_t rows_above;  // The padding above the image and to its left.
  std::int64_t columns_before;
  std::int64_t tiles_down;
  std::int64_t tiles_across;

  struct Corner {
    std::int64_t row;
    std::int64_t column;
    std::int64_t index;  // The corner's offset in memory, which may lie outside the image.
  };

  std::int64_t tiles() const { return batch * tiles_down * tiles_across; }
  Corner CornerOf(std::int64_t tile) const {
    const std::int64_t column = TakeCoordinate(tile, tiles_across) * kTileSide - columns_before;
    const std::int64_t row = TakeCoordinate(tile, tiles_down) * kTileSide - rows_above;
    return {row, column, ((tile * height + row) * width + column) * channels};
  }
  bool Holds(const Corner& corner, int row, int column) const {
    return static_cast<std::uint64_t>(corner.row + row) < static_cast<std::uint64_t>(height) &&
           static_cast<std::uint64_t>(corner.column + column) < static_cast<std::uint64_t>(width);
  }
  std::int64_t IndexOf(const Corner& corner, int row, int column) const {
    return corner.index + (row * width + column) * channels;
  }
};

struct Tiling {
  TiledImages in;
  TiledImages out;

  Tiling(const ConvolutionGeometry& g, bool backward) {
    const auto& rows = g.axis[0];
    const auto& columns = g.axis[1];
    in = {g.batch, rows.in, columns.in, g.in_channels};
    out = {g.batch, rows.out, columns.out, g.out_channels};
    if (backward) std::swap(in, out);
    in.rows_above = backward ? kFilterSide - 1 - rows.pad : rows.pad;
    in.columns_before = backward ? kFilterSide - 1 - columns.pad : columns.pad;
    in.tiles_down = out.tiles_down = CeilDiv<std::int64_t>(out.height, kTileSide);
    in.tiles_across = out.tiles_across = CeilDiv<std::int64_t>(out.width, kTileSide);
  }

  // Returns how many tiles to process at once: few enough to stay in the cache, and enough to amortise reading all the
  // weights.
  std::int64_t TilesAtOnce() const {
    constexpr std::int64_t kCachedFloats = 1 << 19;
    const std::int64_t most = std::max<std::int64_t>(kCachedFloats / (kPoints * (in.channels + out.channels)), 128);
    return CeilDiv(out.tiles(), CeilDiv(out.tiles(), most));
  }
};

// A matrix for each point.
struct Points {
  std::int64_t row_stride;
  std::int64_t point_stride;
  float* values = nullptr;

  Points(std::int64_t rows, std::int64_t columns)
      : row_stride(columns + kCacheLine), point_stride((rows * row_stride / kCacheLine | 1) * kCacheLine) {}

  std::int64_t size() const { return kPoints * point_stride; }
  float* At(std::int64_t point, std::int64_t row, std::int64_t column) const {
    return values + point * point_stride + row * row_stride + column;
  }
};

// Gives both sets of matrices their memory in the workspace.
void PlaceInWorkspace(Points& first, Points& second, Workspace& workspace) {
  first.values =
      static_cast<float*>(workspace.ForRoutine(Device::kCpu, (first.size() + second.size()) * sizeof(float)));
  second.values = first.values + first.size();
}

// The transformed weights, or their gradient: for each point and panel, a row for each input channel.
struct PanelOrder {
  std::int64_t inputs;
  std::int64_t outputs;

  std::int64_t point_stride() const { return inputs * outputs + kCacheLine; }
  std::int64_t size() const { return kPoints * point_stride(); }
  template <int W>
  std::int64_t IndexOf(std::int64_t point, std::int64_t input, std::int64_t output) const {
    const std::int64_t in_panel = output % (2 * std::int64_t{W});
    return point * point_stride() + (output - in_panel) * inputs + input * 2 * W + in_panel;
  }
};

void TransformFilters(const FilterView& filters, float* panels) {
  const PanelOrder order{filters.inputs, filters.outputs};
  const std::int64_t width = 2 * VectorWidth();
  ForEachWithVectors(filters.outputs / width * filters.inputs, kPoints * width, [=]<int W>(std::int64_t job) {
    const std::int64_t input = TakeCoordinate(job, filters.inputs);
    for (std::int64_t output = job * width; output < (job + 1) * width; output += W) {
      TransformSquare<winograd::FromFilter>(
          [&](int row, int column) { return filters.Gather<W>(input, output, row * kFilterSide + column); },
          [&](int row, int column, const Vector<W>& value) {
            StoreVector(panels + order.IndexOf<W>(row * kPatchSide + column, input, output), value);
          });
    }
  });
}

void AddFilterGradients(const PanelOrder& order, const float* panels, float* dw) {
  constexpr std::int64_t kCells = std::int64_t{kFilterSide} * kFilterSide;
  const std::int64_t width = 2 * VectorWidth();
  ForEachWithVectors(order.outputs / width * order.inputs, kPoints * width, [=]<int W>(std::int64_t job) {
    const std::int64_t input = TakeCoordinate(job, order.inputs);
    for (std::int64_t output = job * width; output < (job + 1) * width; output += W) {
      float cells[kCells][W];
      TransformSquare<winograd::ToFilter>(
          [&](int row, int column) {
            return LoadVector<W>(panels + order.IndexOf<W>(row * kPatchSide + column, input, output));
          },
          [&](int row, int column, const Vector<W>& value) { StoreVector(cells[row * kFilterSide + column], value); });
      for (int lane = 0; lane < W; ++lane) {
        float* filter = dw + ((output + lane) * order.inputs + input) * kCells;
        for (int cell = 0; cell < kCells; ++cell) filter[cell] += cells[cell][lane];
      }
    }
  });
}

template <class Line>
void TransformTiles(const TiledImages& images, const float* x, std::int64_t first, std::int64_t tiles,
                    const Points& points) {
  ForEachWithVectors(tiles, kPoints * images.channels, [=]<int W>(std::int64_t tile) {
    const TiledImages::Corner corner = images.CornerOf(first + tile);
    for (std::int64_t channel = 0; channel < images.channels; channel += W) {
      TransformSquare<Line>(
          [&](int row, int column) {
            if (!images.Holds(corner, row, column)) return Vector<W>{};
            return LoadVector<W>(x + (images.IndexOf(corner, row, column) + channel));
          },
          [&](int row, int column, const Vector<W>& value) {
            StoreVector(points.At(row * kPatchSide + column, tile, channel), value);
          });
    }
  });
}

void StoreTiles(const Points& points, std::int64_t first, std::int64_t tiles, const TiledImages& images,
                const HostEpilogue& epilogue, float* y) {
  ForEachWithVectors(tiles, kPoints * images.channels, [=]<int W>(std::int64_t tile) {
    const TiledImages::Corner corner = images.CornerOf(first + tile);
    for (std::int64_t channel = 0; channel < images.channels; channel += W) {
      TransformSquare<winograd::ToTile>(
          [&](int row, int column) { return LoadVector<W>(points.At(row * kPatchSide + column, tile, channel)); },
          [&](int row, int column, const Vector<W>& value) {
            if (!images.Holds(corner, row, column)) return;
            StoreWithEpilogue<W>(value, epilogue, channel, images.IndexOf(corner, row, column) + channel, y);
          });
    }
    if (epilogue.other_activation == nullptr) return;
    const std::int64_t columns = std::min<std::int64_t>(kTileSide, images.width - corner.column);
    for (int row = 0; row < kTileSide && images.Holds(corner, row, 0); ++row) {
      epilogue.ActivateStored(y + images.IndexOf(corner, row, 0), columns * images.channels);
    }
  });
}

void MultiplyByFilters(const Points& patches, std::int64_t tiles, const PanelOrder& order, const float* panels,
                       const Points& products) {
  const std::int64_t width = 2 * VectorWidth();
  ForEachWithVectors(kPoints * order.outputs / width, tiles * order.inputs, [=]<int W>(std::int64_t point) {
    const std::int64_t output = TakeCoordinate(point, order.outputs / width) * width;
    const PanelProduct product{.a = patches.At(point, 0, 0),
                               .rows = tiles,
                               .depth = order.inputs,
                               .row_stride = patches.row_stride,
                               .depth_stride = 1,
                               .panel = panels + order.IndexOf<W>(point, 0, output),
                               .panel_stride = 2 * std::int64_t{W},
                               .next_panel = order.inputs * width};
    product.Run<W>([&](std::int64_t tile, int column, const Vector<W>& value) {
      StoreVector(products.At(point, tile, output + column), value);
    });
  });
}

void MultiplyByGradients(const Points& patches, const Points& gradients, std::int64_t tiles, const PanelOrder& order,
                         bool adds, float* panels) {
  const std::int64_t width = 2 * VectorWidth();
  ForEachWithVectors(kPoints * order.outputs / width, tiles * order.inputs, [=]<int W>(std::int64_t point) {
    const std::int64_t output = TakeCoordinate(point, order.outputs / width) * width;
    const PanelProduct product{.a = patches.At(point, 0, 0),
                               .rows = order.inputs,
                               .depth = tiles,
                               .row_stride = 1,
                               .depth_stride = patches.row_stride,
                               .panel = gradients.At(point, 0, output),
                               .panel_stride = gradients.row_stride,
                               .next_panel = width};
    float* panel = panels + order.IndexOf<W>(point, 0, output);
    product.Run<W>([&](std::int64_t input, int column, const Vector<W>& value) {
      float* sum = panel + input * 2 * W + column;
      StoreVector(sum, adds ? LoadVector<W>(sum) + value : value);
    });
  });
}

// Compares the costs in multiplications. Moving a transformed value or weight through memory takes as long as several.
bool IsWorthwhile(const ConvolutionGeometry& g) {
  const auto fits = [](const auto& a) { return a.kernel == 3 && a.stride == 1 && a.dilation == 1 && a.pad <= 2; };
  const std::int64_t width = 2 * VectorWidth();
  if (g.num_axes != 2 || !fits(g.axis[0]) || !fits(g.axis[1]) || g.groups != 1 || width == 0) return false;
  if (g.in_channels % width != 0 || g.out_channels % width != 0) return false;

  constexpr double kValueCost = 16;
  constexpr double kWeightCost = 12;
  const auto tiles = static_cast<double>(Tiling(g, false).out.tiles());
  const auto pairs = static_cast<double>(g.in_channels * g.out_channels);
  const double values = tiles * static_cast<double>(g.in_channels + g.out_channels);
  const double direct = static_cast<double>(g.batch * g.out_area() * g.kernel_area()) * pairs;
  return kPoints * (tiles * pairs + kValueCost * values + kWeightCost * pairs) < direct;
}

class WinogradMethod final : public Method {
  bool Suits(const ConvolutionGeometry& geometry, ConvolutionPass /*pass*/) const override {
    return IsWorthwhile(geometry);
  }

  bool RunForward(const ConvolutionGeometry& geometry, const float* x, const Filters& filters,
                  const HostEpilogue& epilogue, float* y, Workspace& workspace) override {
    return Convolve(geometry, /*backward=*/false, x, filters, epilogue, y, workspace);
  }

  bool RunBackwardData(const ConvolutionGeometry& geometry, const float* dy, const Filters& filters, float* dx,
                       Workspace& workspace) override {
    return Convolve(geometry, /*backward=*/true, dy, filters, {}, dx, workspace);
  }

  bool RunBackwardFilter(const ConvolutionGeometry& geometry, const float* x, const float* dy, float* dw,
                         Workspace& workspace) override {
    const Tiling tiling(geometry, /*backward=*/false);
    const PanelOrder order{tiling.in.channels, tiling.out.channels};
    const std::int64_t at_once = tiling.TilesAtOnce();
    Points patches(at_once, order.inputs);
    Points gradients(at_once, order.outputs);
    PlaceInWorkspace(patches, gradients, workspace);
    auto* panels = workspace.Temporary<float>(Device::kCpu, order.size());
    for (std::int64_t first = 0; first < tiling.out.tiles(); first += at_once) {
      const std::int64_t tiles = std::min(at_once, tiling.out.tiles() - first);
      TransformTiles<winograd::FromPatch>(tiling.in, x, first, tiles, patches);
      TransformTiles<winograd::FromTile>(tiling.out, dy, first, tiles, gradients);
      MultiplyByGradients(patches, gradients, tiles, order, /*adds=*/first > 0, panels);
    }
    AddFilterGradients(order, panels, dw);
    return true;
  }

  bool Convolve(const ConvolutionGeometry& geometry, bool backward, const float* x, const Filters& filters,
                const HostEpilogue& epilogue, float* y, Workspace& workspace) {
    const Tiling tiling(geometry, backward);
    const PanelOrder order{tiling.in.channels, tiling.out.channels};
    const float* panels = panels_.Get(filters, backward, order.size(), [&](float* fresh) {
      TransformFilters(FilterView::Of(geometry, filters, backward), fresh);
    });
    const std::int64_t at_once = tiling.TilesAtOnce();
    Points patches(at_once, order.inputs);
    Points products(at_once, order.outputs);
    PlaceInWorkspace(patches, products, workspace);
    for (std::int64_t first = 0; first < tiling.out.tiles(); first += at_once) {
      const std::int64_t tiles = std::min(at_once, tiling.out.tiles() - first);
      TransformTiles<winograd::FromPatch>(tiling.in, x, first, tiles, patches);
      MultiplyByFilters(patches, tiles, order, panels, products);
      StoreTiles(products, first, tiles, tiling.out, epilogue, y);
    }
    return true;
  }

  PanelCache panels_;
};

}  // namespace

}  // namespace framework::cpu

namespace framework {

std::unique_ptr<ConvolutionMethod> MakeWinogradMethod() { return std::make_unique<cpu::WinogradMethod>(); }

}  // namespace framework
