// Convolution on tensor cores by kernels of our own. cuDNN is faster where arithmetic is the limit. These take any
// number of channels and any epilogue in one pass, and fp32 at its full accuracy.
#include "framework/compute/convolution/method.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <span>
#include <vector>

#include "framework/compute/convolution/implicit_gemm/kernels.hpp"
#include "framework/core/buffer.hpp"
#include "framework/gpu/tensor_cores.hpp"
#include "framework/kit/gpu/launch.hpp"
#include "framework/kit/weight_cache.hpp"

namespace framework {
namespace implicit_gemm {
namespace {

using Axis = ConvolutionGeometry::Axis;

constexpr Device kGpu = Device::kGpu;

// A single spatial axis gets a trivial one before it.
std::array<Axis, 2> AxesOf(const ConvolutionGeometry& g) {
  return {g.num_axes == 2 ? g.axis[0] : Axis{}, g.axis[g.num_axes - 1]};
}

FilterPacking PackingOf(const ConvolutionProblem& p, ConvolutionPass pass) {
  constexpr std::int64_t kNarrowest = 32;
  const ConvolutionGeometry& g = p.geometry;
  const bool transposed = pass == ConvolutionPass::kData;
  const std::int64_t outputs = (transposed ? g.in_channels : g.out_channels) / g.groups;
  const std::int64_t depth = (transposed ? g.out_channels : g.in_channels) / g.groups;
  std::int64_t merged = 1;
  while (g.groups / merged % 2 == 0 && 2 * merged * outputs <= kNarrowest) merged *= 2;
  const auto chunk = static_cast<std::int64_t>(kChunkBytes / SizeOf(p.y_format.type));
  return {.groups = static_cast<int>(g.groups / merged),
          .merged = static_cast<int>(merged),
          .own_outputs = Divisor(outputs),
          .own_depth = Divisor(depth),
          .padded_depth = Divisor(CeilDiv(merged * depth, chunk) * chunk),
          .taps = Divisor(g.kernel_area()),
          .transposed = transposed};
}

AxisWalk ForwardWalk(const Axis& axis) {
  return {.positions = Divisor(axis.out),
          .taps = Divisor(axis.kernel),
          .result_size = static_cast<int>(axis.out),
          .source_size = static_cast<int>(axis.in),
          .source_first = static_cast<int>(-axis.pad),
          .source_step = static_cast<int>(axis.stride),
          .tap_step = static_cast<int>(axis.dilation),
          .filter_size = static_cast<int>(axis.kernel)};
}

// The inputs from `first` on, a stride apart, all get their gradient through the same few taps.
AxisWalk BackwardWalk(const Axis& axis, std::int64_t first) {
  const auto reach = [&](std::int64_t tap) { return first + axis.pad - tap * axis.dilation; };
  const std::int64_t step = axis.stride / std::gcd(axis.stride, axis.dilation);
  std::int64_t tap = 0;
  while (tap < axis.kernel && reach(tap) % axis.stride != 0) ++tap;
  return {.positions = Divisor(CeilDiv(axis.in - first, axis.stride)),
          .taps = Divisor(CeilDiv(axis.kernel - tap, step)),
          .result_size = static_cast<int>(axis.in),
          .result_first = static_cast<int>(first),
          .result_step = static_cast<int>(axis.stride),
          .source_size = static_cast<int>(axis.out),
          .source_first = static_cast<int>(reach(tap) / axis.stride),
          .tap_step = static_cast<int>(-step * axis.dilation / axis.stride),
          .filter_size = static_cast<int>(axis.kernel),
          .filter_first = static_cast<int>(tap),
          .filter_step = static_cast<int>(step)};
}

Windows WindowsOf(std::int64_t batch, const FilterPacking& packing, const AxisWalk& rows, const AxisWalk& columns) {
  return {.rows = rows,
          .columns = columns,
          .pixels = static_cast<int>(batch * rows.positions.value() * columns.positions.value()),
          .groups = packing.groups,
          .depth = static_cast<int>(packing.merged * packing.own_depth.value()),
          .padded_depth = packing.padded_depth,
          .length = static_cast<int>(rows.taps.value() * columns.taps.value() * packing.padded_depth.value()),
          .outputs = static_cast<int>(packing.merged * packing.own_outputs.value())};
}

// Returns the windows of each launch of a pass.
std::vector<Windows> LaunchesOf(const ConvolutionProblem& p, ConvolutionPass pass) {
  const auto [rows, columns] = AxesOf(p.geometry);
  const FilterPacking packing = PackingOf(p, pass);
  if (pass != ConvolutionPass::kData) {
    return {WindowsOf(p.geometry.batch, packing, ForwardWalk(rows), ForwardWalk(columns))};
  }
  std::vector<Windows> launches;
  for (std::int64_t row = 0; row < std::min(rows.stride, rows.in); ++row) {
    for (std::int64_t column = 0; column < std::min(columns.stride, columns.in); ++column) {
      launches.push_back(WindowsOf(p.geometry.batch, packing, BackwardWalk(rows, row), BackwardWalk(columns, column)));
    }
  }
  return launches;
}

bool FitsIn32Bits(const ConvolutionProblem& p, ConvolutionPass pass) {
  constexpr std::int64_t kMost = 2'000'000'000;  // That leaves room for a tile to reach past the end.
  constexpr std::int64_t kLongestSide = 1 << 24;
  constexpr std::int64_t kMostGroups = 0xFFFF;
  const ConvolutionGeometry& g = p.geometry;
  const auto is_short = [](const Axis& a) { return a.in + a.pad + a.stride + a.kernel * a.dilation <= kLongestSide; };
  return g.groups <= kMostGroups && std::ranges::all_of(AxesOf(g), is_short) &&
         std::max({g.batch * g.in_channels * g.in_area(), p.y_extent().count(), PackingOf(p, pass).count()}) <= kMost;
}

// Splitting fp32 costs each product a few rounding errors. In a very short sum, that would be over twice fp32's own.
bool IsAccurate(const ConvolutionProblem& p, ConvolutionPass pass) {
  constexpr std::int64_t kShortestSum = 16;
  const ConvolutionGeometry& g = p.geometry;
  const std::int64_t terms = pass == ConvolutionPass::kForward ? g.filter_size()
                             : pass == ConvolutionPass::kData
                                 ? g.out_channels / g.groups * g.kernel_area() / g.Product(&Axis::stride)
                                 : g.batch * g.out_area();
  return p.y_format.type != DataType::kFloat || terms >= kShortestSum;
}

// Returns the three tiles that give a multiprocessor the least to multiply and to copy.
std::vector<Variant> PromisingTiles(const Windows& windows) {
  const auto cost = [&, multiprocessors = gpu::TensorCoresInUse().multiprocessors](const Variant& variant) {
    const TileShape& tile = kTiles.at(variant.id);
    const std::int64_t blocks =
        std::int64_t{CeilDiv(windows.pixels, tile.rows)} * CeilDiv(windows.outputs, tile.columns) * windows.groups;
    return CeilDiv<std::int64_t>(blocks, multiprocessors) *
           (tile.rows * tile.columns + 32 * (tile.rows + tile.columns));
  };
  std::vector<Variant> variants;
  variants.reserve(kTiles.size());
  for (int id = 0; id < std::ssize(kTiles); ++id) variants.push_back({id});
  std::ranges::stable_sort(variants, {}, cost);
  variants.resize(3);
  return variants;
}

class Method final : public ConvolutionMethod {
  bool Supports(const ConvolutionProblem& p, ConvolutionPass pass) const override {
    constexpr std::int64_t kMostLaunches = 16;
    if (p.device != kGpu || p.y_format.layout != Layout::kChannelsLast || p.geometry.num_axes > 2) return false;
    if (pass == ConvolutionPass::kData && p.geometry.Product(&Axis::stride) > kMostLaunches) return false;
    const gpu::TensorCores cores = gpu::TensorCoresInUse();
    const bool takes_type =
        p.y_format.type == DataType::kFloat ? !p.tensor_cores && cores.beat_fp32_when_split : cores.in_own_kernels;
    return takes_type && FitsIn32Bits(p, pass);
  }

  // For the gradient of the weights, the variants fill the GPU once and three times.
  std::vector<Variant> Variants(const ConvolutionProblem& p, ConvolutionPass pass) const override {
    constexpr std::int64_t kFewMultiplications = 10'000'000;
    if (!IsAccurate(p, pass)) return {};
    const Windows windows = LaunchesOf(p, pass).front();
    std::vector<Variant> variants =
        pass == ConvolutionPass::kFilter ? std::vector<Variant>{{0}, {1}} : PromisingTiles(windows);
    const bool is_ragged = windows.depth % kWide != 0 || windows.outputs % kWide != 0;
    const bool is_small = p.y_extent().count() < kFewMultiplications / p.geometry.filter_size();
    variants.front().is_likely_best = p.y_format.type == DataType::kFloat || is_ragged || is_small;
    return variants;
  }

  void Release(ConvolutionPass pass) override {
    if (pass != ConvolutionPass::kFilter) PackedFor(pass).derivation.Release();
  }

  bool Forward(const ConvolutionProblem& p, Buffer& x, const Blob& weights, const Epilogue& epilogue,
               Buffer& y) override {
    Gather(p, ConvolutionPass::kForward, x, weights, epilogue, y);
    return true;
  }

  bool BackwardData(const ConvolutionProblem& p, Buffer& dy, const Blob& weights, Buffer& dx) override {
    Gather(p, ConvolutionPass::kData, dy, weights, {}, dx);
    return true;
  }

  bool BackwardFilter(const ConvolutionProblem& p, Buffer& x, Buffer& dy, Blob& weights) override {
    constexpr ConvolutionPass kPass = ConvolutionPass::kFilter;
    WithType(p.y_format.type, [&]<class T>() {
      AddFilterGradient(1 + 2 * p.variant, LaunchesOf(p, kPass).front(), PackingOf(p, kPass),
                        static_cast<const T*>(x.Read(kGpu)), static_cast<const T*>(dy.Read(kGpu)),
                        weights.mutable_gpu_diff(), *p.workspace);
    });
    return true;
  }

  struct Packed {
    Blob filters;
    Derivation derivation;
  };

  Packed& PackedFor(ConvolutionPass pass) { return pass == ConvolutionPass::kData ? transposed_ : forward_; }

  void Gather(const ConvolutionProblem& p, ConvolutionPass pass, Buffer& source, const Blob& weights,
              const Epilogue& epilogue, Buffer& result) {
    WithType(p.y_format.type, [&]<class T>() {
      const T* filters = Filters<T>(PackingOf(p, pass), weights, PackedFor(pass));
      const auto* from = static_cast<const T*>(source.Read(kGpu));
      const ApplyEpilogue<T, Activation> finish{
          .x = nullptr,
          .bias = epilogue.bias != nullptr ? epilogue.bias->data(kGpu) : nullptr,
          .residual = epilogue.residual != nullptr ? epilogue.residual->data<T>(kGpu) : nullptr,
          .function = epilogue.activation,
          .residual_comes_last = epilogue.residual_comes_last,
          .y = static_cast<T*>(result.Overwrite(kGpu))};
      for (const Windows& windows : LaunchesOf(p, pass)) Multiply(p.variant, windows, from, filters, finish);
    });
  }

  template <class T>
  static const T* Filters(const FilterPacking& packing, const Blob& weights, Packed& packed) {
    packed.derivation.Prepare(kGpu, packed.filters, {packing.count()}, {.type = kDataTypeOf<T>});
    packed.derivation.Update(kGpu, {&weights}, [packing, &weights, &filters = packed.filters] {
      WithValuesOf(kGpu, weights, [&](const Blob& values) {
        gpu::Launch(Indices{packing.count()}, PackFilters<T>{packing, values.data(kGpu),
                                                             static_cast<T*>(filters.data_buffer()->Overwrite(kGpu))});
      });
    });
    return packed.filters.data<T>(kGpu);
  }

  Packed forward_;
  Packed transposed_;
};

}  // namespace
}  // namespace implicit_gemm

std::unique_ptr<ConvolutionMethod> MakeImplicitGemmMethod() { return std::make_unique<implicit_gemm::Method>(); }

}  // namespace framework
