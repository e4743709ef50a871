// HED, RCF and the first FCN code work out a crop's offsets from the kernels, strides and pads before it.
#include <glog/logging.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <set>
#include <unordered_map>

#include "framework/io/upgrade/upgrades.hpp"

namespace framework {
namespace {

using Layer = caffe::LayerParameter;

// Index i along one axis of a blob lies at scale i + shift along that axis of an earlier blob.
struct AxisMap {
  double scale = 1;
  double shift = 0;

  AxisMap After(const AxisMap& outer) const { return {outer.scale * scale, outer.scale * shift + outer.shift}; }
  AxisMap Inverse() const { return {1 / scale, -shift / scale}; }
};

using Maps = std::array<AxisMap, 2>;  // For the rows and the columns.

// The maps lead to the top of layer `root`, which is the last that has no map of its own. All inputs have the root -1.
struct Placement {
  int root = -1;
  Maps maps;
};

AxisMap Window(double kernel, double stride, double pad) { return {stride, (kernel - 1) / 2 - pad}; }

AxisMap ConvolutionMap(const caffe::ConvolutionParameter& p, int axis) {
  const auto size = [axis](const auto& listed, bool has_pair, double height, double width, double otherwise) {
    if (has_pair) return axis == 0 ? height : width;
    return listed.empty() ? otherwise : listed[axis % listed.size()];
  };
  const double kernel = size(p.kernel_size(), p.has_kernel_h(), p.kernel_h(), p.kernel_w(), 1);
  return Window(size(p.dilation(), false, 0, 0, 1) * (kernel - 1) + 1,
                size(p.stride(), p.has_stride_h(), p.stride_h(), p.stride_w(), 1),
                size(p.pad(), p.has_pad_h() || p.has_pad_w(), p.pad_h(), p.pad_w(), 0));
}

AxisMap PoolingMap(const caffe::PoolingParameter& p, int axis) {
  const auto size = [axis](double both, bool has_pair, double height, double width) {
    return !has_pair ? both : axis == 0 ? height : width;
  };
  return Window(size(p.kernel_size(), p.has_kernel_h(), p.kernel_h(), p.kernel_w()),
                size(p.stride(), p.has_stride_h(), p.stride_h(), p.stride_w()),
                size(p.pad(), p.has_pad_h() || p.has_pad_w(), p.pad_h(), p.pad_w()));
}

// Returns the map from a layer's top to its first bottom, if it has one.
std::optional<AxisMap> MapOf(const Layer& layer, int axis) {
  static const std::set<std::string, std::less<>> kPointwise = {
      "AbsVal",  "BatchNorm", "Bias",    "BN",    "BNLL",  "Clip",  "Concat",          "Dropout",  "Eltwise", "ELU",
      "Exp",     "Log",       "LRN",     "MVN",   "Power", "PReLU", "Normalize",       "ReLU",     "ReLU6",   "Scale",
      "Sigmoid", "Slice",     "Softmax", "Split", "Swish", "TanH",  "ScaledBatchNorm", "Threshold"};
  const std::string& type = layer.type();
  if (kPointwise.contains(type)) return AxisMap{};
  if (type == "Convolution") return ConvolutionMap(layer.convolution_param(), axis);
  if (type == "Deconvolution") return ConvolutionMap(layer.convolution_param(), axis).Inverse();
  if (type == "Pooling" && !layer.pooling_param().global_pooling()) return PoolingMap(layer.pooling_param(), axis);
  if (type != "Crop" || layer.crop_param().axis() != 2) return std::nullopt;
  const auto& offsets = layer.crop_param().offset();
  return AxisMap{.shift = offsets.empty() ? 0.0 : offsets[axis % offsets.size()]};
}

// Returns the index in `cropped` that has the place of index 0 of `reference`, if there is such a whole index.
std::optional<std::array<std::uint32_t, 2>> Offsets(const Placement& cropped, const Placement& reference) {
  constexpr double kTolerance = 1e-6;
  if (cropped.root != reference.root) return std::nullopt;
  std::array<std::uint32_t, 2> offsets{};
  for (const int axis : {0, 1}) {
    const AxisMap map = reference.maps[axis].After(cropped.maps[axis].Inverse());
    const double offset = std::round(map.shift);
    const bool is_whole = std::abs(map.scale - 1) < kTolerance && std::abs(map.shift - offset) < kTolerance;
    if (!(is_whole && offset >= 0 && offset < 0x1p31)) return std::nullopt;
    offsets[axis] = static_cast<std::uint32_t>(offset);
  }
  return offsets;
}

Error About(const Layer& layer, const Origin& origin, const std::string& message) {
  Error error(message);
  error.BlameLayer(origin, layer.name(), layer.type());
  return error;
}

bool LacksOffsets(const Layer& layer) {
  return layer.bottom_size() == 2 &&
         (layer.type() == "AutoCrop" || (layer.type() == "Crop" && !layer.has_crop_param()));
}

// A bare Crop starts at 0 in Caffe and in some forks, so it is left to do so.
void Settle(Layer& layer, const Origin& origin, const std::optional<std::array<std::uint32_t, 2>>& offsets) {
  if (layer.type() == "AutoCrop") {
    if (!offsets) {
      throw About(layer, origin,
                  "the layers before it give no whole offset between its bottoms; use a Crop with crop_param.offset");
    }
    layer.set_type("Crop");
    layer.mutable_crop_param()->mutable_offset()->Add(offsets->begin(), offsets->end());
  } else if (offsets && *offsets != std::array<std::uint32_t, 2>{}) {
    LOG(WARNING)
        << About(
               layer, origin,
               Text(
                   "it crops at 0, as in Caffe, but its bottoms line up at ", (*offsets)[0], ", ", (*offsets)[1],
                   R"(; for a net of HED or an early FCN use type: "AutoCrop", and else state crop_param { offset: 0 })"))
               .what();
    layer.mutable_crop_param()->add_offset(0);
  }
}

}  // namespace

void WorkOutCrops(NetDefinition& net) {
  if (std::ranges::none_of(net.param.layer(), LacksOffsets)) return;
  std::unordered_map<std::string, Placement> placements;
  for (int i = 0; i < net.param.layer_size(); ++i) {
    Layer& layer = *net.param.mutable_layer(i);
    if (LacksOffsets(layer)) {
      Settle(layer, net.origin.Field("layer", i), Offsets(placements[layer.bottom(0)], placements[layer.bottom(1)]));
    }
    Placement placement;
    if (!layer.bottom().empty()) {
      const Placement& bottom = placements[layer.bottom(0)];
      const std::optional<AxisMap> rows = MapOf(layer, 0);
      const std::optional<AxisMap> columns = MapOf(layer, 1);
      placement = rows ? Placement{bottom.root, {rows->After(bottom.maps[0]), columns->After(bottom.maps[1])}}
                       : Placement{.root = i};
    }
    for (const std::string& top : layer.top()) placements[top] = placement;
  }
}

}  // namespace framework
