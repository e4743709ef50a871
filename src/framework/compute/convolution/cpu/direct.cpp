// The forward pass of a convolution with too few channels for the indirect method, such as a net's first.
//
// In a channels-last image, one row of a window is a run of floats. So a row of results is a matrix product that reads
// the image where it lies.
#include <algorithm>

#include "framework/compute/convolution/cpu/method.hpp"
#include "framework/compute/convolution/cpu/panels.hpp"

namespace framework::cpu {
namespace {

std::int64_t Panels(const ConvolutionGeometry& g) { return CeilDiv(g.out_channels, 2 * VectorWidth()); }

bool IsSmall(const ConvolutionGeometry& g) {
  constexpr std::int64_t kMostCachedWeights = 1 << 16;  // Every row of results reads them all.
  if (g.num_axes != 2 || g.groups != 1 || g.axis[1].dilation != 1 || VectorWidth() == 0) return false;
  const std::int64_t weights = Panels(g) * 2 * VectorWidth() * g.filter_size();
  const auto is_thin = [](const auto& axis) { return axis.pad < axis.kernel; };
  return weights <= kMostCachedWeights && is_thin(g.axis[0]) && is_thin(g.axis[1]);
}

// Lays the weights out in the order in which a window lies in memory. The last panel is padded with zeros.
void CutIntoPanels(const ConvolutionGeometry& g, const Filters& filters, float* panels) {
  const std::int64_t width = 2 * VectorWidth();
  const std::int64_t cells = g.kernel_area();
  for (std::int64_t first = 0; first < g.out_channels; first += width) {
    for (std::int64_t cell = 0; cell < cells; ++cell) {
      for (std::int64_t input = 0; input < g.in_channels; ++input) {
        for (std::int64_t output = first; output < first + width; ++output) {
          *panels++ = output < g.out_channels
                          ? filters.ScaleOf(output) * filters.values[(output * g.in_channels + input) * cells + cell]
                          : 0;
        }
      }
    }
  }
}

struct PaddedImages {
  const float* values;
  std::int64_t height;
  std::int64_t row_size;
};

PaddedImages Pad(const ConvolutionGeometry& g, const float* x, Workspace& workspace) {
  const auto& rows = g.axis[0];
  const std::int64_t inside = g.axis[1].in * g.in_channels;
  const std::int64_t margin = g.axis[1].pad * g.in_channels;
  const std::int64_t height = rows.in + 2 * rows.pad;
  const std::int64_t row_size = inside + 2 * margin;
  if (rows.pad == 0 && margin == 0) return {x, height, row_size};
  auto* padded = workspace.Temporary<float>(Device::kCpu, g.batch * height * row_size);
  ParallelFor(g.batch * height, row_size, [&](std::int64_t line) {
    const std::int64_t row = line % height - rows.pad;
    float* out = padded + line * row_size;
    std::fill_n(out, row_size, 0);
    if (row >= 0 && row < rows.in) std::copy_n(x + (line / height * rows.in + row) * inside, inside, out + margin);
  });
  return {padded, height, row_size};
}

class DirectMethod final : public Method {
  bool Suits(const ConvolutionGeometry& g, ConvolutionPass pass) const override {
    return pass == ConvolutionPass::kForward && IsSmall(g);
  }

  bool RunForward(const ConvolutionGeometry& g, const float* x, const Filters& filters, const HostEpilogue& epilogue,
                  float* y, Workspace& workspace) override {
    const std::int64_t panel_size = 2 * VectorWidth() * g.filter_size();
    const std::int64_t outputs = g.out_channels;
    const std::int64_t inputs = g.in_channels;
    const float* panels = panels_.Get(filters, /*backward=*/false, Panels(g) * panel_size,
                                      [&](float* fresh) { CutIntoPanels(g, filters, fresh); });
    const PaddedImages images = Pad(g, x, workspace);
    const auto rows = g.axis[0];
    const auto columns = g.axis[1];
    ForEachWithVectors(g.batch * rows.out, columns.out * Panels(g) * g.filter_size(), [=]<int W>(std::int64_t line) {
      const std::int64_t top = line / rows.out * images.height + line % rows.out * rows.stride;
      constexpr int kWidth = 2 * W;
      for (std::int64_t first = 0; first < outputs; first += kWidth) {
        const PanelProduct product{.a = images.values + top * images.row_size,
                                   .rows = columns.out,
                                   .depth = columns.kernel * inputs,
                                   .row_stride = columns.stride * inputs,
                                   .depth_stride = 1,
                                   .panel = panels + first / kWidth * panel_size,
                                   .panel_stride = kWidth,
                                   .next_panel = 0,
                                   .parts = rows.kernel,
                                   .part_stride = rows.dilation * images.row_size};
        // GCC would leave this as a call, compiled without the wide vectors.
        const auto store = [&](std::int64_t pixel, int column, const Vector<W>& value) __attribute__((always_inline)) {
          const std::int64_t output = first + column;
          const std::int64_t index = (line * columns.out + pixel) * outputs + output;
          StoreFirstWithEpilogue<W>(value, outputs - output, epilogue, output, index, y);
        };
        outputs - first > W ? product.Run<W, 2>(store) : product.Run<W, 1>(store);
      }
      epilogue.ActivateStored(y + line * columns.out * outputs, columns.out * outputs);
    });
    return true;
  }

  PanelCache panels_;
};

}  // namespace

}  // namespace framework::cpu

namespace framework {

std::unique_ptr<ConvolutionMethod> MakeDirectMethod() { return std::make_unique<cpu::DirectMethod>(); }

}  // namespace framework
