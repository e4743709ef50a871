#include "framework/compute/convolution/depthwise.hpp"

#include <algorithm>
#include <limits>
#include <span>

#include "framework/compute/convolution/depthwise_strips.hpp"
#include "framework/compute/launch.hpp"

namespace framework {
namespace {

using Axis = ConvolutionGeometry::Axis;

DepthwiseGeometry GeometryOf(const Convolver& convolver) {
  const ConvolutionGeometry& g = convolver.geometry;
  const auto narrow = [](const Axis& axis) {
    return DepthwiseAxis{static_cast<int>(axis.in), static_cast<int>(axis.out), static_cast<int>(axis.kernel),
                         Divisor(axis.stride),      static_cast<int>(axis.pad), static_cast<int>(axis.dilation)};
  };
  const DepthwiseAxis rows = narrow(g.axis[0]);
  const DepthwiseAxis columns = narrow(g.axis[1]);
  const Layout layout = convolver.format.layout;
  return {{g.batch, g.groups, rows.in, columns.in, layout},
          {g.batch, g.groups, rows.out, columns.out, layout},
          rows,
          columns};
}

// The stride if the window suits the kernels that work on strips, else 0.
int StripStride(const DepthwiseGeometry& g) {
  const bool usual = g.rows.kernel == kTileSide && g.columns.kernel == kTileSide && g.columns.dilation == 1;
  return usual && g.columns.stride.value() <= 2 ? static_cast<int>(g.columns.stride.value()) : 0;
}

template <class T, bool kForward>
void Filter(const Convolver& convolver, Buffer& from, const Blob& weights, const Epilogue& epilogue, Buffer& to) {
  const Device device = convolver.device;
  const DepthwiseGeometry geometry = GeometryOf(convolver);
  T* by_tap = convolver.workspace.Temporary<T>(device, weights.count());
  Launch(device, Indices{weights.count()},
         GatherTaps<T>{weights.data<T>(device), geometry.in.channels, geometry.taps(), by_tap});
  const FilterChannels<T, kForward> general{geometry,
                                            static_cast<const T*>(from.Read(device)),
                                            by_tap,
                                            static_cast<T*>(to.Overwrite(device)),
                                            epilogue.bias != nullptr ? epilogue.bias->data(device) : nullptr,
                                            epilogue.residual != nullptr ? epilogue.residual->data<T>(device) : nullptr,
                                            epilogue.negative_slope.value_or(1)};
  const auto launch = [device](const auto& kernel) { Launch(device, kernel.Domain(), kernel); };
  switch (StripStride(geometry)) {
    case 1:
      return launch(FilterStrips<T, kForward, 1>{general});
    case 2:
      return launch(FilterStrips<T, kForward, 2>{general});
    default:
      return launch(general);
  }
}

template <class T, int N, class Piece>
void AddFilterGradient(const Convolver& convolver, Buffer& x, Buffer& dy, Blob& master) {
  const Device device = convolver.device;
  const DepthwiseGeometry g = GeometryOf(convolver);
  const std::int64_t tiles = std::int64_t{CeilDiv(g.rows.kernel, kTileSide)} * CeilDiv(g.columns.kernel, kTileSide);
  const std::int64_t jobs = tiles * g.in.channels / N;
  const int width = CeilDiv(g.out.width, Piece::kPixels);
  const std::int64_t pieces = g.out.num * g.out.height * width;
  // Enough threads to fill a large GPU twice. A CPU does best with one part, which reads the pixels in order.
  constexpr std::int64_t kThreadsWanted = 1 << 16;
  constexpr std::int64_t kLeastPieces = 4;
  const std::int64_t parts =
      device == Device::kCpu ? 1 : std::max<std::int64_t>(std::min(kThreadsWanted / jobs, pieces / kLeastPieces), 1);

  auto* partial = convolver.workspace.Temporary<float>(device, parts * master.count());
  Launch(device, Indices{jobs * parts, kTileTaps * Piece::kPixels * pieces / parts},
         PartialFilterGradient<T, N, Piece>{g, static_cast<const T*>(x.Read(device)),
                                            static_cast<const T*>(dy.Read(device)), parts, Divisor(width),
                                            Divisor(g.out.height), partial});
  Launch(device, ChannelSums{{parts, master.count()}, &convolver.workspace},
         FinishFilterGradient{{}, partial, g.in.channels, g.taps(), master.mutable_diff(device)});
}

template <class T, int N>
void AddFilterGradient(const Convolver& convolver, Buffer& x, Buffer& dy, Blob& master) {
  switch (StripStride(GeometryOf(convolver))) {
    case 1:
      return AddFilterGradient<T, N, ByStrips<1>>(convolver, x, dy, master);
    case 2:
      return AddFilterGradient<T, N, ByStrips<2>>(convolver, x, dy, master);
    default:
      return AddFilterGradient<T, N, ByPixels>(convolver, x, dy, master);
  }
}

}  // namespace

bool IsDepthwise(const ConvolutionGeometry& g) {
  // The kernels count within one image in 32 bits.
  constexpr std::int64_t kMost = std::numeric_limits<int>::max();
  const auto is_small = [](const Axis& axis) {
    return axis.in + 2 * axis.pad + kTileSide * axis.dilation + kStrip * axis.stride <= kMost;
  };
  return g.num_axes == 2 && g.groups > 1 && g.groups == g.in_channels && g.groups == g.out_channels &&
         std::max({g.in_area(), g.out_area(), g.kernel_area()}) <= kMost / g.groups &&
         std::ranges::all_of(std::span(g.axis, 2), is_small);
}

void DepthwiseForward(const Convolver& convolver, Buffer& x, const Blob& weights, const Epilogue& epilogue, Buffer& y) {
  WithType(convolver.format.type, [&]<class T>() { Filter<T, true>(convolver, x, weights, epilogue, y); });
}

void DepthwiseBackwardData(const Convolver& convolver, Buffer& dy, const Blob& weights, Buffer& dx) {
  WithType(convolver.format.type, [&]<class T>() { Filter<T, false>(convolver, dy, weights, {}, dx); });
}

void DepthwiseBackwardFilter(const Convolver& convolver, Buffer& x, Buffer& dy, Blob& master) {
  WithType(convolver.format.type, [&]<class T>() {
    if (GeometryOf(convolver).in.wide()) {
      AddFilterGradient<T, kWide>(convolver, x, dy, master);
    } else {
      AddFilterGradient<T, 1>(convolver, x, dy, master);
    }
  });
}

}  // namespace framework
