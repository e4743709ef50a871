#include "framework/families/mxnet/symbol/inputs.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "framework/families/mxnet/symbol/options.hpp"

namespace framework::mxnet {
namespace {

using MapSize = std::optional<std::array<std::int64_t, 2>>;  // A blob that is no feature map has none.

bool IsLabel(const SymbolNode& variable) { return variable.name == "label" || variable.name.ends_with("_label"); }

// Gluon calls its inputs data, or data0, data1 and so on.
bool IsData(const SymbolNode& variable) {
  return variable.name.starts_with("data") && variable.name.find_first_not_of("0123456789", 4) == std::string::npos;
}

bool HasWeights(const SymbolNode& node) {
  return node.op == "Convolution" || node.op == "Deconvolution" || node.op == "FullyConnected" ||
         node.op == "BatchNorm" || node.op == "LeakyReLU" || node.op == "UpSampling";
}

// Returns nothing if the variable's shape has a size of 0, which stands for an unknown one.
std::optional<Shape> StatedShape(const SymbolNode& variable) {
  const std::vector<int> sizes = Options(variable).Integers("__shape__", -1);
  if (sizes.empty() || std::ranges::min(sizes) < 1) return std::nullopt;
  return Shape(sizes.begin(), sizes.end());
}

MapSize SizeAfter(const SymbolNode& node, MapSize size) {
  constexpr std::int64_t kLargest = Options::kLargest;
  if (!size || node.op == "FullyConnected" || node.op == "transpose" || node.op.ends_with("latten") ||
      node.op.ends_with("eshape") || node.op.find("MultiBox") != std::string::npos) {
    return std::nullopt;
  }
  Options options(node);
  const bool pools = node.op == "Pooling";
  if (pools && options.Flag("global_pool", false)) return {{1, 1}};
  for (const int i : {0, 1}) {
    std::int64_t& cells = (*size)[i];
    if (node.op == "UpSampling") cells = std::min(cells * options.Integer("scale", std::nullopt, 1), kLargest);
    if (!pools && node.op != "Convolution" && node.op != "Deconvolution") continue;
    const std::int64_t stride = options.Sizes("stride", 1, 1)[i];
    const std::int64_t reach =
        std::int64_t{options.Sizes("dilate", 1, 1)[i]} * (options.Sizes("kernel", std::nullopt, 1)[i] - 1);
    const std::int64_t shrinkage = reach - 2 * std::int64_t{options.Sizes("pad", 0, 0)[i]};
    const std::int64_t overhang = options.Find("pooling_convention") == "full" ? stride - 1 : 0;
    cells = node.op == "Deconvolution" ? (cells - 1) * stride + 1 + shrinkage
            : cells <= shrinkage       ? 0
                                       : (cells - 1 - shrinkage + overhang) / stride + 1;
    cells = std::clamp<std::int64_t>(cells, 0, kLargest);
  }
  return size;
}

// Follows the inputs' heights and widths through the net. Returns nothing if a map vanishes, or two do not match.
std::optional<std::vector<MapSize>> MapSizes(const Symbol& symbol, const std::map<int, InputShape>& inputs) {
  std::vector<MapSize> sizes(symbol.nodes.size());
  for (const auto& [index, input] : inputs) {
    if (input.shape.size() == 4) sizes[index] = {{input.shape[2], input.shape[3]}};
  }
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    const SymbolNode& node = symbol.nodes[i];
    if (node.inputs.empty()) continue;
    const bool broadcasts = node.op.starts_with("broadcast_");
    MapSize size;
    for (const Link& link : node.inputs) {
      if (size && sizes[link.node] && size != sizes[link.node] && !broadcasts) return std::nullopt;
      size = std::max(size, sizes[link.node]);
    }
    sizes[i] = SizeAfter(node, size);
    if (const MapSize& result = sizes[i]; result && std::ranges::min(*result) < 1) return std::nullopt;
  }
  return sizes;
}

// Three, unless the weights of a convolution on this input say otherwise.
std::int64_t ChannelsOf(const Symbol& symbol, int input) {
  for (const SymbolNode& node : symbol.nodes) {
    if (node.op != "Convolution" || node.inputs.size() < 2 || node.inputs[0].node != input) continue;
    const std::optional<Shape> weights = StatedShape(symbol.nodes[node.inputs[1].node]);
    if (weights && weights->size() == 4) return (*weights)[1] * Options(node).Integer("num_group", 1, 1);
  }
  return 3;
}

// Gives the inputs without a shape the first usual size that fits, and returns the sizes of the maps.
std::vector<MapSize> AssumeImageSizes(const Symbol& symbol, std::map<int, InputShape>& inputs) {
  const auto is_prior = [](const SymbolNode& node) { return node.op.ends_with("MultiBoxPrior"); };
  const int usual = std::ranges::any_of(symbol.nodes, is_prior) ? 512 : 224;
  for (const int side : {usual, 299, 256, 300, 512, 1024, usual}) {
    for (auto& [index, input] : inputs) {
      if (input.is_assumed && input.shape.size() == 4) input.shape[2] = input.shape[3] = side;
    }
    if (auto sizes = MapSizes(symbol, inputs)) return std::move(*sizes);
  }
  return std::vector<MapSize>(symbol.nodes.size());
}

// A variable is a parameter if it is an operator's weights, or has a stated shape and no input's name.
std::map<int, InputShape> ListInputs(const Symbol& symbol) {
  constexpr std::size_t kMostInputs = 64;
  std::map<int, InputShape> inputs;
  for (const SymbolNode& node : symbol.nodes) {
    for (std::size_t slot = 0;
         slot < (HasWeights(node) ? std::min<std::size_t>(1, node.inputs.size()) : node.inputs.size()); ++slot) {
      const int index = node.inputs[slot].node;
      const SymbolNode& source = symbol.nodes[index];
      if (!source.is_variable() || inputs.contains(index)) continue;
      const std::optional<Shape> stated = StatedShape(source);
      if (stated && !IsData(source) && !IsLabel(source) && !HasWeights(node)) continue;
      if (inputs.size() == kMostInputs) source.Fail("a symbol may have ", kMostInputs, " inputs, and this is one more");
      const bool is_label =
          IsLabel(source) || (slot == 1 && (node.op.starts_with("Softmax") || node.op.ends_with("Target")));
      inputs[index] = {stated.value_or(is_label ? Shape{1} : Shape{1, ChannelsOf(symbol, index), 1, 1}), !stated};
    }
  }
  return inputs;
}

}  // namespace

std::map<int, InputShape> FindInputs(const Symbol& symbol) {
  std::map<int, InputShape> inputs = ListInputs(symbol);
  const std::vector<MapSize> sizes = AssumeImageSizes(symbol, inputs);

  const auto stated = std::ranges::find(inputs, false, [](const auto& input) { return input.second.is_assumed; });
  const std::int64_t batch = stated != inputs.end() ? stated->second.shape[0] : 1;
  for (auto& [index, input] : inputs) input.shape[0] = input.is_assumed ? batch : input.shape[0];
  for (const SymbolNode& node : symbol.nodes) {
    const auto label = node.inputs.size() >= 2 ? inputs.find(node.inputs[1].node) : inputs.end();
    if (label == inputs.end() || !label->second.is_assumed) continue;
    const MapSize& scores = sizes[node.inputs[0].node];
    if (node.op.ends_with("MultiBoxTarget")) label->second.shape = {batch, 1, 6};
    if (scores && Options(node).Flag("multi_output", false)) label->second.shape = {batch, (*scores)[0], (*scores)[1]};
  }
  return inputs;
}

}  // namespace framework::mxnet
