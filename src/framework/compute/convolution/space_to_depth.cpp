#include "framework/compute/convolution/space_to_depth.hpp"

#include <algorithm>
#include <optional>
#include <span>

#include "framework/compute/convolution/convolver.hpp"
#include "framework/compute/convolution/space_to_depth_kernels.hpp"
#include "framework/compute/copy.hpp"
#include "framework/core/buffer.hpp"
#include "framework/kit/launch.hpp"
#include "framework/kit/weight_cache.hpp"

namespace framework {
namespace {

using Axis = ConvolutionGeometry::Axis;

// Several neighbouring pixels of a channels-last y can pass for one pixel with all their channels. Returns how many.
// That multiplies some zeros, but gives tensor cores the widths that they are built for.
std::int64_t PixelsAtOnce(const ConvolutionProblem& problem) {
  constexpr std::int64_t kWidestBlock = 8;  // Input columns. On an H100, both 4 and 16 are slower.
  const Axis& columns = problem.geometry.axis[1];
  std::int64_t pixels = 1;
  while (2 * pixels * columns.stride <= kWidestBlock && columns.out % (2 * pixels) == 0) pixels *= 2;
  return pixels;
}

// Returns the same convolution with those wide pixels. Each has a copy of the filters for every pixel in it.
ConvolutionGeometry Widened(const ConvolutionProblem& problem) {
  const std::int64_t pixels = PixelsAtOnce(problem);
  ConvolutionGeometry g = problem.geometry;
  Axis& columns = g.axis[1];
  columns.kernel += (pixels - 1) * columns.stride;
  columns.stride *= pixels;
  columns.out /= pixels;
  g.out_channels *= pixels;
  return g;
}

ConvolutionProblem Packed(ConvolutionProblem problem) {
  problem.x_format = problem.y_format;
  ConvolutionGeometry& g = problem.geometry = Widened(problem);
  g.in_channels = CeilDiv<std::int64_t>(g.in_channels * g.Product(&Axis::stride), kWide) * kWide;
  for (Axis& axis : std::span(g.axis, g.num_axes)) {
    const std::int64_t kernel = CeilDiv(axis.kernel, axis.stride);
    axis = {.in = axis.out + kernel - 1, .out = axis.out, .kernel = kernel};
  }
  return problem;
}

// `size` is Axis::in for the images, and Axis::kernel for the filters.
BlockLayout BlockLayoutOf(const ConvolutionProblem& problem, std::int64_t Axis::* size, Layout layout) {
  const bool images = size == &Axis::in;
  const auto array = [&](const ConvolutionGeometry& g, Layout its_layout) {
    return Images{images ? g.batch : g.out_channels, g.in_channels, static_cast<int>(g.axis[0].*size),
                  static_cast<int>(g.axis[1].*size), its_layout};
  };
  const auto blocks = [&](const Axis& axis) {
    return BlockLayout::Axis{static_cast<int>(axis.stride), images ? static_cast<int>(axis.pad) : 0};
  };
  const ConvolutionGeometry wide = Widened(problem);
  return {array(problem.geometry, Layout::kPlain), array(Packed(problem).geometry, layout), blocks(wide.axis[0]),
          blocks(wide.axis[1]), static_cast<int>(problem.geometry.axis[1].stride)};
}

Shape ShapeOf(const Images& images) { return {images.num, images.channels, images.height, images.width}; }

void PackInto(Device device, const BlockLayout& blocking, Buffer& plain, Buffer& packed) {
  WithType(packed.format(device).type, [&]<class T>() {
    Launch(device, blocking.packed,
           PackBlocks<T>{blocking, static_cast<const float*>(plain.Read(device)),
                         static_cast<T*>(packed.Overwrite(device))});
  });
}

void UnpackInto(Device device, const BlockLayout& blocking, Buffer& packed, float* plain, bool accumulate) {
  WithType(packed.format(device).type, [&]<class T>() {
    Launch(device, Indices{blocking.plain.count()},
           UnpackBlocks<T>{blocking, static_cast<const T*>(packed.Read(device)), plain, accumulate});
  });
}

// x and the weights are plain fp32. They are packed, x into the format of y, and another method does the sums.
class SpaceToDepthMethod final : public ConvolutionMethod {
  bool Supports(const ConvolutionProblem& p, ConvolutionPass /*pass*/) const override {
    return p.x_format != p.y_format;
  }

  Footprint footprint(const ConvolutionProblem& p, const Blob& /*weights*/) const override {
    const auto bytes = [&](std::int64_t Axis::* size) {
      return BlockLayoutOf(p, size, p.y_format.layout).packed.count() *
             static_cast<std::int64_t>(SizeOf(p.y_format.type));
    };
    return {.fixed = bytes(&Axis::kernel), .per_batch = bytes(&Axis::in)};
  }

  bool Forward(const ConvolutionProblem& p, Buffer& x, const Blob& weights, const Epilogue& epilogue,
               Buffer& y) override {
    const BlockLayout blocking = BlockLayoutOf(p, &Axis::in, p.y_format.layout);
    images_.Reshape(ShapeOf(blocking.packed));
    images_.data_buffer()->SetFormat(p.device, p.y_format);
    PackInto(p.device, blocking, x, *images_.data_buffer());
    Epilogue widened = epilogue;
    if (epilogue.bias != nullptr) widened.bias = &RepeatedBias(p, *epilogue.bias);
    inner().Forward(Packed(p), *images_.data_buffer(), PackedWeights(p, weights), widened, y);
    return true;
  }

  bool BackwardData(const ConvolutionProblem& p, Buffer& dy, const Blob& weights, Buffer& dx) override {
    Buffer& packed = *images_.diff_buffer();
    packed.SetFormat(p.device, p.y_format);
    inner().BackwardData(Packed(p), dy, PackedWeights(p, weights), packed);
    UnpackInto(p.device, BlockLayoutOf(p, &Axis::in, p.y_format.layout), packed,
               static_cast<float*>(dx.Overwrite(p.device)), /*accumulate=*/false);
    return true;
  }

  // It reads the images that the forward pass has packed.
  bool BackwardFilter(const ConvolutionProblem& p, Buffer& /*x*/, Buffer& dy, Blob& weights) override {
    const BlockLayout blocking = BlockLayoutOf(p, &Axis::kernel, Layout::kPlain);
    weights_gradient_.Reshape(ShapeOf(blocking.packed));
    Buffer& packed = *weights_gradient_.diff_buffer();
    Fill(p.device, packed, 0);
    inner().BackwardFilter(Packed(p), *images_.data_buffer(), dy, weights_gradient_);
    UnpackInto(p.device, blocking, packed, weights.mutable_diff(p.device), /*accumulate=*/true);
    return true;
  }

  const Blob& PackedWeights(const ConvolutionProblem& p, const Blob& weights) {
    const BlockLayout blocking = BlockLayoutOf(p, &Axis::kernel, Layout::kPlain);
    derivation_.Prepare(p.device, weights_, ShapeOf(blocking.packed), Format{});
    derivation_.Update(p.device, {&weights}, [this, device = p.device, blocking, &weights] {
      WithValuesOf(device, weights, [&](const Blob& values) {
        PackInto(device, blocking, *values.data_buffer(), *weights_.data_buffer());
      });
    });
    return weights_;
  }

  const Blob& RepeatedBias(const ConvolutionProblem& p, const Blob& bias) {
    const BlockLayout copies{{bias.count(), 1, 1, 1}, {PixelsAtOnce(p) * bias.count(), 1, 1, 1}, {1, 0}, {1, 0}};
    bias_derivation_.Prepare(p.device, bias_, {copies.packed.num}, Format{});
    bias_derivation_.Update(p.device, {&bias}, [this, device = p.device, copies, &bias] {
      PackInto(device, copies, *bias.data_buffer(), *bias_.data_buffer());
    });
    return bias_;
  }

  // It is made at first use, since every Convolver has one of these methods in turn.
  Convolver& inner() { return inner_ ? *inner_ : inner_.emplace(); }

  std::optional<Convolver> inner_;
  Blob images_;
  Blob weights_;
  Blob weights_gradient_;
  Derivation derivation_;
  Blob bias_;
  Derivation bias_derivation_;
};

}  // namespace

bool SuitsSpaceToDepth(const ConvolutionGeometry& geometry) {
  constexpr std::int64_t kMostChannels = 4;
  constexpr std::int64_t kLongestSide = 1 << 20;  // The kernels count pixels in 32 bits.
  const auto is_dense = [](const Axis& axis) {
    return axis.dilation == 1 && axis.stride <= axis.kernel && axis.in + axis.pad <= kLongestSide;
  };
  return geometry.num_axes == 2 && geometry.groups == 1 && geometry.in_channels <= kMostChannels &&
         std::ranges::all_of(std::span(geometry.axis, 2), is_dense);
}

std::unique_ptr<ConvolutionMethod> MakeSpaceToDepthMethod() { return std::make_unique<SpaceToDepthMethod>(); }

}  // namespace framework
