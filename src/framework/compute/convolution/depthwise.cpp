// Convolution of each channel with a filter of its own. cuDNN's good kernels for this compile at run time, a second or
// more for each shape and pass, and its others are very slow.
#include <algorithm>
#include <limits>
#include <span>
#include <type_traits>

#include "framework/compute/convolution/depthwise_tiles.hpp"
#include "framework/compute/convolution/method.hpp"
#include "framework/core/buffer.hpp"
#include "framework/kit/launch.hpp"
#include "framework/kit/weight_cache.hpp"

namespace framework {
namespace {

using Axis = ConvolutionGeometry::Axis;

DepthwiseGeometry GeometryOf(const ConvolutionProblem& problem) {
  const ConvolutionGeometry& g = problem.geometry;
  const auto narrow = [](const Axis& axis) {
    return DepthwiseAxis{static_cast<int>(axis.in), static_cast<int>(axis.out), static_cast<int>(axis.kernel),
                         Divisor(axis.stride),      static_cast<int>(axis.pad), static_cast<int>(axis.dilation)};
  };
  const DepthwiseAxis rows = narrow(g.axis[0]);
  const DepthwiseAxis columns = narrow(g.axis[1]);
  const Layout layout = problem.y_format.layout;
  return {{g.batch, g.groups, rows.in, columns.in, layout},
          {g.batch, g.groups, rows.out, columns.out, layout},
          rows,
          columns};
}

// Calls use(tiles) and returns true, if the problem suits the kernels that work on tiles.
template <class T, bool kForward, class Use>
bool WithTiles(const DepthwiseGeometry& g, const Use& use) {
  const auto with_window = [&]<int kSide, int kStride>() {
    const auto has_window = [](const DepthwiseAxis& axis) {
      return axis.kernel == kSide && axis.stride.value() == kStride && axis.dilation == 1;
    };
    if (!has_window(g.rows) || !has_window(g.columns)) return false;
    using Window = TileWindow<kSide, kStride, kForward>;
    if (g.in.layout == Layout::kChannelsLast && g.in.channels % 2 == 0) {
      use(DepthwiseTiles<2, Window>::Of(g));
      return true;
    }
    if constexpr (std::is_same_v<T, float>) use(DepthwiseTiles<1, Window>::Of(g));
    return std::is_same_v<T, float>;
  };
  return with_window.template operator()<3, 1>() || with_window.template operator()<3, 2>() ||
         with_window.template operator()<5, 1>() || with_window.template operator()<5, 2>();
}

// The epilogue has no residual.
template <class T, bool kForward>
void Filter(const ConvolutionProblem& problem, Buffer& from, const Blob& by_tap, const Epilogue& epilogue, Buffer& to) {
  const Device device = problem.device;
  const DepthwiseGeometry g = GeometryOf(problem);
  const DepthwiseArrays<T> arrays{.from = static_cast<const T*>(from.Read(device)),
                                  .by_tap = by_tap.data(device),
                                  .to = static_cast<T*>(to.Overwrite(device)),
                                  .bias = epilogue.bias != nullptr ? epilogue.bias->data(device) : nullptr,
                                  .activation = epilogue.activation,
                                  .activates = !epilogue.activation.is_identity()};
  const bool has_tiles = WithTiles<T, kForward>(g, [&]<int N, class Window>(const DepthwiseTiles<N, Window>& tiles) {
    Launch(device, Indices{tiles.count() * tiles.packs.value(), std::int64_t{16} * g.taps()},
           FilterTiles<T, N, Window>{tiles, arrays});
  });
  if (!has_tiles) Launch(device, kForward ? g.out : g.in, FilterChannels<T, kForward>{g, arrays});
}

template <class T>
void AddFilterGradient(const ConvolutionProblem& problem, const T* x, const T* dy, Blob& master) {
  const Device device = problem.device;
  const DepthwiseGeometry g = GeometryOf(problem);
  // Each of `jobs` has `pieces` of the output to sum over. The GPU gets enough threads to fill a large card. A CPU does
  // best with one part, which reads the pixels in order.
  const auto add_up = [&](std::int64_t jobs, std::int64_t pieces, const auto& make_kernel) {
    constexpr std::int64_t kThreadsWanted = 1 << 16;
    const std::int64_t most_parts = device == Device::kCpu ? 1 : std::max<std::int64_t>(kThreadsWanted / jobs, 1);
    const std::int64_t parts = CeilDiv(pieces, CeilDiv(pieces, most_parts));
    auto* partial = problem.workspace->Temporary<float>(device, parts * master.count());
    Launch(device, Indices{jobs * parts, g.taps() * g.out.count() / (jobs * parts)}, make_kernel(parts, partial));
    Launch(device, ChannelSums{{parts, master.count()}, problem.workspace},
           FinishFilterGradient{{}, partial, g.in.channels, g.taps(), master.mutable_diff(device)});
  };
  const auto by_tiles = [&]<int N, class Window>(const DepthwiseTiles<N, Window>& tiles) {
    add_up(tiles.packs.value(), tiles.count(), [&](std::int64_t parts, float* partial) {
      return FilterGradientOfTiles<T, N, Window>{tiles, x, dy, parts, partial};
    });
  };
  const auto by_pixels = [&]<int N>() {
    const std::int64_t tiles_of_taps =
        std::int64_t{CeilDiv(g.rows.kernel, kTileSide)} * CeilDiv(g.columns.kernel, kTileSide);
    add_up(tiles_of_taps * g.in.channels / N, g.out.count() / g.out.channels, [&](std::int64_t parts, float* partial) {
      return PartialFilterGradient<T, N>{g, x, dy, parts, Divisor(g.out.width), Divisor(g.out.height), partial};
    });
  };
  if (WithTiles<T, true>(g, by_tiles)) return;
  g.in.wide() ? by_pixels.template operator()<kWide>() : by_pixels.template operator()<1>();
}

bool IsDepthwise(const ConvolutionGeometry& g) {
  // The kernels count within one image in 32 bits.
  constexpr std::int64_t kMost = std::numeric_limits<int>::max();
  const auto is_small = [](const Axis& axis) {
    return axis.in + 2 * axis.pad + kWide * (axis.dilation + axis.stride) <= kMost;
  };
  return g.num_axes == 2 && g.groups > 1 && g.groups == g.in_channels && g.groups == g.out_channels &&
         std::max({g.in_area(), g.out_area(), g.kernel_area()}) <= kMost / g.groups &&
         std::ranges::all_of(std::span(g.axis, 2), is_small);
}

class DepthwiseMethod final : public ConvolutionMethod {
  bool Supports(const ConvolutionProblem& p, ConvolutionPass /*pass*/) const override {
    return IsDepthwise(p.geometry);
  }

  bool Forward(const ConvolutionProblem& p, Buffer& x, const Blob& weights, const Epilogue& epilogue,
               Buffer& y) override {
    const bool in_one_pass = epilogue.residual == nullptr;
    WithType(p.y_format.type, [&]<class T>() {
      Filter<T, true>(p, x, ByTap(p.device, weights), in_one_pass ? epilogue : Epilogue{}, y);
    });
    if (!in_one_pass) epilogue.Apply(p.device, p.y_extent(), y, y);
    return true;
  }

  bool BackwardData(const ConvolutionProblem& p, Buffer& dy, const Blob& weights, Buffer& dx) override {
    WithType(p.y_format.type, [&]<class T>() { Filter<T, false>(p, dy, ByTap(p.device, weights), {}, dx); });
    return true;
  }

  bool BackwardFilter(const ConvolutionProblem& p, Buffer& x, Buffer& dy, Blob& weights) override {
    WithType(p.y_format.type, [&]<class T>() {
      AddFilterGradient(p, static_cast<const T*>(x.Read(p.device)), static_cast<const T*>(dy.Read(p.device)), weights);
    });
    return true;
  }

  const Blob& ByTap(Device device, const Blob& weights) {
    derivation_.Prepare(device, by_tap_, {weights.count()}, Format{});
    derivation_.Update(device, {&weights}, [this, device, &weights] {
      WithValuesOf(device, weights, [&](const Blob& values) {
        Launch(device, Indices{values.count()},
               GatherTaps{values.data(device), values.num(), static_cast<int>(values.count(1)),
                          static_cast<float*>(by_tap_.data_buffer()->Overwrite(device))});
      });
    });
    return by_tap_;
  }

  Blob by_tap_;
  Derivation derivation_;
};

}  // namespace

std::unique_ptr<ConvolutionMethod> MakeDepthwiseMethod() { return std::make_unique<DepthwiseMethod>(); }

}  // namespace framework
