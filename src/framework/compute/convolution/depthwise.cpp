// Convolution of each channel with a filter of its own. cuDNN's good kernels for this compile at run time, a second or
// more for each shape and pass, and its others are very slow.
#include <algorithm>
#include <limits>
#include <span>

#include "framework/compute/convolution/depthwise_strips.hpp"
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

// Returns the stride if the window suits the kernels that work on strips, and otherwise 0.
int StripStride(const DepthwiseGeometry& g) {
  const bool usual = g.rows.kernel == kTileSide && g.columns.kernel == kTileSide && g.columns.dilation == 1;
  return usual && g.columns.stride.value() <= 2 ? static_cast<int>(g.columns.stride.value()) : 0;
}

template <class T, bool kForward, class Function>
void Filter(const ConvolutionProblem& problem, Buffer& from, const Blob& weights, const Epilogue& epilogue,
            const Function& function, Buffer& to) {
  const Device device = problem.device;
  const DepthwiseGeometry geometry = GeometryOf(problem);
  T* by_tap = problem.workspace->Temporary<T>(device, weights.count());
  Launch(device, Indices{weights.count()},
         GatherTaps<T>{weights.data<T>(device), geometry.in.channels, geometry.taps(), by_tap});
  const FilterChannels<T, kForward, Function> general{
      geometry,
      static_cast<const T*>(from.Read(device)),
      by_tap,
      static_cast<T*>(to.Overwrite(device)),
      epilogue.bias != nullptr ? epilogue.bias->data(device) : nullptr,
      epilogue.residual != nullptr ? epilogue.residual->data<T>(device) : nullptr,
      function,
      epilogue.empty()};
  const auto launch = [device](const auto& kernel) { Launch(device, kernel.Domain(), kernel); };
  switch (StripStride(geometry)) {
    case 1:
      return launch(FilterStrips<T, kForward, Function, 1>{general});
    case 2:
      return launch(FilterStrips<T, kForward, Function, 2>{general});
    default:
      return launch(general);
  }
}

template <class T, int N, class Piece>
void AddFilterGradient(const ConvolutionProblem& problem, Buffer& x, Buffer& dy, Blob& master) {
  const Device device = problem.device;
  const DepthwiseGeometry g = GeometryOf(problem);
  const std::int64_t tiles = std::int64_t{CeilDiv(g.rows.kernel, kTileSide)} * CeilDiv(g.columns.kernel, kTileSide);
  const std::int64_t jobs = tiles * g.in.channels / N;
  const int width = CeilDiv(g.out.width, Piece::kPixels);
  const std::int64_t pieces = g.out.num * g.out.height * width;
  // The GPU gets enough threads to fill a large card twice. A CPU does best with one part, which reads the pixels in
  // order.
  constexpr std::int64_t kThreadsWanted = 1 << 16;
  constexpr std::int64_t kLeastPieces = 4;
  const std::int64_t parts =
      device == Device::kCpu ? 1 : std::max<std::int64_t>(std::min(kThreadsWanted / jobs, pieces / kLeastPieces), 1);

  auto* partial = problem.workspace->Temporary<float>(device, parts * master.count());
  Launch(device, Indices{jobs * parts, kTileTaps * Piece::kPixels * pieces / parts},
         PartialFilterGradient<T, N, Piece>{g, static_cast<const T*>(x.Read(device)),
                                            static_cast<const T*>(dy.Read(device)), parts, Divisor(width),
                                            Divisor(g.out.height), partial});
  Launch(device, ChannelSums{{parts, master.count()}, problem.workspace},
         FinishFilterGradient{{}, partial, g.in.channels, g.taps(), master.mutable_diff(device)});
}

template <class T, int N>
void AddFilterGradient(const ConvolutionProblem& problem, Buffer& x, Buffer& dy, Blob& master) {
  switch (StripStride(GeometryOf(problem))) {
    case 1:
      return AddFilterGradient<T, N, ByStrips<1>>(problem, x, dy, master);
    case 2:
      return AddFilterGradient<T, N, ByStrips<2>>(problem, x, dy, master);
    default:
      return AddFilterGradient<T, N, ByPixels>(problem, x, dy, master);
  }
}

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

class DepthwiseMethod final : public ConvolutionMethod {
  bool Supports(const ConvolutionProblem& p, ConvolutionPass /*pass*/) const override {
    return IsDepthwise(p.geometry);
  }

  Footprint footprint(const ConvolutionProblem& p, const Blob& weights) const override {
    return {.fixed = WeightCache::Bytes(weights, {.type = p.y_format.type})};
  }

  bool Forward(const ConvolutionProblem& p, Buffer& x, const Blob& weights, const Epilogue& epilogue,
               Buffer& y) override {
    WithType(p.y_format.type, [&]<class T>() {
      WithFunction(epilogue.activation,
                   [&](const auto& function) { Filter<T, true>(p, x, Narrowed(p, weights), epilogue, function, y); });
    });
    return true;
  }

  bool BackwardData(const ConvolutionProblem& p, Buffer& dy, const Blob& weights, Buffer& dx) override {
    WithType(p.y_format.type,
             [&]<class T>() { Filter<T, false>(p, dy, Narrowed(p, weights), {}, activations::Relu{1}, dx); });
    return true;
  }

  bool BackwardFilter(const ConvolutionProblem& p, Buffer& x, Buffer& dy, Blob& weights) override {
    WithType(p.y_format.type, [&]<class T>() {
      if (GeometryOf(p).in.wide()) {
        AddFilterGradient<T, kWide>(p, x, dy, weights);
      } else {
        AddFilterGradient<T, 1>(p, x, dy, weights);
      }
    });
    return true;
  }

  // A filter has one channel, so its layout is the same either way.
  const Blob& Narrowed(const ConvolutionProblem& p, const Blob& weights) {
    return weights_.Get(p.device, weights, {.type = p.y_format.type});
  }

  WeightCache weights_;
};

}  // namespace

std::unique_ptr<ConvolutionMethod> MakeDepthwiseMethod() { return std::make_unique<DepthwiseMethod>(); }

}  // namespace framework
