// A 1 x 1 convolution of channels-last images is one matrix product, with a row for each pixel.
#include <algorithm>

#include "framework/compute/convolution/cpu/method.hpp"
#include "framework/compute/convolution/cpu/panels.hpp"
#include "framework/cpu/blas.hpp"

namespace framework::cpu {
namespace {

void CutIntoPanels(const FilterView& filters, float* panels) {
  const std::int64_t width = 2 * VectorWidth();
  ForEachWithVectors(filters.outputs / width, filters.inputs * width, [=]<int W>(std::int64_t panel) {
    for (std::int64_t input = 0; input < filters.inputs; ++input) {
      float* row = panels + (panel * filters.inputs + input) * width;
      StoreVector(row, filters.Gather<W>(input, panel * width, 0));
      StoreVector(row + W, filters.Gather<W>(input, panel * width + W, 0));
    }
  });
}

class PointwiseMethod final : public Method {
  bool Suits(const ConvolutionGeometry& g, ConvolutionPass /*pass*/) const override {
    const std::int64_t width = 2 * VectorWidth();
    return g.IsPointwise() && g.groups == 1 && width != 0 && g.in_channels % width == 0 && g.out_channels % width == 0;
  }

  bool RunForward(const ConvolutionGeometry& geometry, const float* x, const Filters& filters,
                  const HostEpilogue& epilogue, float* y, Workspace& /*workspace*/) override {
    return Convolve(geometry, /*backward=*/false, x, filters, epilogue, y);
  }

  bool RunBackwardData(const ConvolutionGeometry& geometry, const float* dy, const Filters& filters, float* dx,
                       Workspace& /*workspace*/) override {
    return Convolve(geometry, /*backward=*/true, dy, filters, {}, dx);
  }

  bool RunBackwardFilter(const ConvolutionGeometry& g, const float* x, const float* dy, float* dw,
                         Workspace& /*workspace*/) override {
    Gemm(
        {.m = g.out_channels, .n = g.in_channels, .k = g.batch * g.out_area(), .transpose_a = true, .accumulate = true},
        dy, x, dw);
    return true;
  }

  bool Convolve(const ConvolutionGeometry& geometry, bool backward, const float* x, const Filters& filters,
                const HostEpilogue& epilogue, float* y) {
    const FilterView view = FilterView::Of(geometry, filters, backward);
    const std::int64_t inputs = view.inputs;
    const std::int64_t outputs = view.outputs;
    const float* panels =
        panels_.Get(filters, backward, inputs * outputs, [&](float* fresh) { CutIntoPanels(view, fresh); });

    // A block of pixels stays in a core's own cache while it meets each panel.
    constexpr std::int64_t kCachedFloats = 1 << 15;
    const std::int64_t pixels = geometry.batch * geometry.out_area();
    const std::int64_t most = std::max<std::int64_t>(kCachedFloats / std::max(inputs, outputs / 4), 54);
    const std::int64_t block = CeilDiv<std::int64_t>(CeilDiv(pixels, CeilDiv(pixels, most)), 6) * 6;
    const std::int64_t width = 2 * VectorWidth();
    ForEachWithVectors(CeilDiv(pixels, block) * outputs / width, block * inputs, [=]<int W>(std::int64_t job) {
      const std::int64_t output = TakeCoordinate(job, outputs / width) * width;
      const std::int64_t first = job * block;
      const PanelProduct product{.a = x + first * inputs,
                                 .rows = std::min(block, pixels - first),
                                 .depth = inputs,
                                 .row_stride = inputs,
                                 .depth_stride = 1,
                                 .panel = panels + output * inputs,
                                 .panel_stride = 2 * std::int64_t{W},
                                 .next_panel = inputs * width};
      product.Run<W>([&](std::int64_t row, int column, const Vector<W>& value) {
        StoreWithEpilogue<W>(value, epilogue, output + column, (first + row) * outputs + output + column, y);
      });
      if (epilogue.other_activation == nullptr) return;
      for (std::int64_t row = first; row < first + product.rows; ++row) {
        epilogue.ActivateStored(y + row * outputs + output, width);
      }
    });
    return true;
  }

  PanelCache panels_;
};

}  // namespace

}  // namespace framework::cpu

namespace framework {

std::unique_ptr<ConvolutionMethod> MakePointwiseMethod() { return std::make_unique<cpu::PointwiseMethod>(); }

}  // namespace framework
