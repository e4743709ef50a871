#include "framework/compute/convolution/space_to_depth.hpp"

#include <algorithm>
#include <span>

#include "framework/compute/convolution/space_to_depth_kernels.hpp"
#include "framework/compute/copy.hpp"
#include "framework/compute/launch.hpp"

namespace framework {
namespace {

using Axis = ConvolutionGeometry::Axis;

Convolver Packed(Convolver convolver) {
  ConvolutionGeometry& g = convolver.geometry;
  g.in_channels = CeilDiv<std::int64_t>(g.in_channels * g.Product(&Axis::stride), kWide) * kWide;
  for (Axis& axis : std::span(g.axis, g.num_axes)) {
    const std::int64_t kernel = CeilDiv(axis.kernel, axis.stride);
    axis = {.in = axis.out + kernel - 1, .out = axis.out, .kernel = kernel};
  }
  return convolver;
}

// `size` is Axis::in for the images, and Axis::kernel for the filters.
BlockLayout BlockLayoutOf(const Convolver& convolver, std::int64_t Axis::* size, Layout layout) {
  const bool images = size == &Axis::in;
  const auto array = [&](const ConvolutionGeometry& g, Layout its_layout) {
    return Images{images ? g.batch : g.out_channels, g.in_channels, static_cast<int>(g.axis[0].*size),
                  static_cast<int>(g.axis[1].*size), its_layout};
  };
  const auto blocks = [&](const Axis& axis) {
    return BlockLayout::Axis{static_cast<int>(axis.stride), images ? static_cast<int>(axis.pad) : 0};
  };
  const ConvolutionGeometry& g = convolver.geometry;
  return {array(g, Layout::kPlain), array(Packed(convolver).geometry, layout), blocks(g.axis[0]), blocks(g.axis[1])};
}

Shape ShapeOf(const Images& images) { return {images.num, images.channels, images.height, images.width}; }

void PackInto(Device device, const BlockLayout& blocking, const Blob& plain, Buffer& packed) {
  WithType(packed.format(Device::kGpu).type, [&]<class T>() {
    Launch(device, blocking.packed,
           PackBlocks<T>{blocking, plain.data(device), static_cast<T*>(packed.Overwrite(device))});
  });
}

void UnpackInto(Device device, const BlockLayout& blocking, Buffer& packed, float* plain, bool accumulate) {
  WithType(packed.format(Device::kGpu).type, [&]<class T>() {
    Launch(device, Indices{blocking.plain.count()},
           UnpackBlocks<T>{blocking, static_cast<const T*>(packed.Read(device)), plain, accumulate});
  });
}

}  // namespace

bool SpaceToDepth::Suits(const ConvolutionGeometry& geometry) {
  constexpr std::int64_t kMostChannels = 4;
  constexpr std::int64_t kLongestSide = 1 << 20;  // The kernels count pixels in 32 bits.
  const auto is_dense = [](const Axis& axis) {
    return axis.dilation == 1 && axis.stride <= axis.kernel && axis.in + axis.pad <= kLongestSide;
  };
  return geometry.num_axes == 2 && geometry.groups == 1 && geometry.in_channels <= kMostChannels &&
         std::ranges::all_of(std::span(geometry.axis, 2), is_dense);
}

std::int64_t SpaceToDepth::PackedBytes(const Convolver& convolver) {
  return BlockLayoutOf(convolver, &Axis::in, convolver.format.layout).packed.count() *
         static_cast<std::int64_t>(SizeOf(convolver.format.type));
}

Convolver SpaceToDepth::Pack(const Convolver& convolver, const Blob& x) {
  const BlockLayout blocking = BlockLayoutOf(convolver, &Axis::in, convolver.format.layout);
  images_.Reshape(ShapeOf(blocking.packed));
  images_.data_buffer()->SetFormat(Device::kGpu, convolver.format);
  PackInto(convolver.device, blocking, x, *images_.data_buffer());
  return Packed(convolver);
}

const Blob& SpaceToDepth::Weights(const Convolver& convolver, const Blob& master) {
  const BlockLayout blocking = BlockLayoutOf(convolver, &Axis::kernel, convolver.format.layout);
  derivation_.Prepare(weights_, ShapeOf(blocking.packed), convolver.format);
  derivation_.Update(convolver.device, {&master}, [this, device = convolver.device, blocking, &master] {
    PackInto(device, blocking, master, *weights_.data_buffer());
  });
  return weights_;
}

void SpaceToDepth::BackwardData(const Convolver& convolver, Buffer& dy, const Blob& master, Blob& x) {
  Buffer& packed = *images_.diff_buffer();
  packed.SetFormat(Device::kGpu, convolver.format);
  Packed(convolver).BackwardData(dy, Weights(convolver, master), packed);
  UnpackInto(convolver.device, BlockLayoutOf(convolver, &Axis::in, convolver.format.layout), packed,
             x.mutable_diff(convolver.device), /*accumulate=*/false);
}

void SpaceToDepth::BackwardFilter(const Convolver& convolver, Buffer& dy, Blob& master) {
  const BlockLayout blocking = BlockLayoutOf(convolver, &Axis::kernel, Layout::kPlain);
  weights_gradient_.Reshape(ShapeOf(blocking.packed));
  Buffer& packed = *weights_gradient_.diff_buffer();
  Fill(convolver.device, packed, 0);
  Packed(convolver).BackwardFilter(*images_.data_buffer(), dy, weights_gradient_);
  UnpackInto(convolver.device, blocking, packed, master.mutable_diff(convolver.device), /*accumulate=*/true);
}

}  // namespace framework
