// Before the Input layer, a net listed its inputs in `input`, with `input_shape` or `input_dim`.
#include <algorithm>
#include <unordered_set>
#include <utility>

#include "framework/io/upgrade/upgrades.hpp"

namespace framework {
namespace {

constexpr int kDimsPerInput = 4;

// Old weights files name their inputs without shapes, which does no harm. In a prototxt, a layer has to supply them.
void CheckShapelessInputs(const NetDefinition& net) {
  if (net.origin.Entries("input").empty()) return;
  std::unordered_set<std::string> tops;
  for (const auto& layer : net.param.layer()) tops.insert(layer.top().begin(), layer.top().end());
  for (int i = 0; i < net.param.input_size(); ++i) {
    if (tops.contains(net.param.input(i))) continue;
    throw Error(net.origin.Field("input", i),
                Text("input \"", net.param.input(i), "\" has no shape; add input_shape { dim: ... }"));
  }
}

// Fills in one shape for each input, and returns their origins.
std::vector<Origin> TakeShapes(const NetDefinition& net, caffe::InputParameter& input) {
  const caffe::NetParameter& param = net.param;
  const int inputs = param.input_size();
  if (!param.input_shape().empty()) {
    if (param.input_shape_size() != inputs) {
      throw Error(net.origin.Field("input_shape"), Text("there are ", param.input_shape_size(), " input_shape for ",
                                                        inputs, " input; give one for each input"));
    }
    *input.mutable_shape() = param.input_shape();
    return net.origin.Entries("input_shape");
  }
  if (param.input_dim_size() != std::int64_t{kDimsPerInput} * inputs) {
    throw Error(net.origin.Field("input_dim"),
                Text("there are ", param.input_dim_size(), " input_dim for ", inputs,
                     " input; give four for each input, or use input_shape for another number of axes"));
  }
  std::vector<Origin> origins;
  for (int first = 0; first < param.input_dim_size(); first += kDimsPerInput) {
    caffe::BlobShape& shape = *input.add_shape();
    std::vector<Origin> dims;
    for (int i = first; i < first + kDimsPerInput; ++i) {
      shape.add_dim(param.input_dim(i));
      dims.push_back(net.origin.Field("input_dim", i));
    }
    origins.push_back(dims.front());
    origins.back().SetEntries("dim", std::move(dims));
  }
  return origins;
}

void PrependInputLayer(NetDefinition& net) {
  caffe::LayerParameter layer;
  layer.set_name("input");
  layer.set_type("Input");
  *layer.mutable_top() = net.param.input();

  Origin origin = net.origin.Field("input");
  Origin shapes = origin;
  shapes.SetEntries("shape", TakeShapes(net, *layer.mutable_input_param()));
  origin.SetEntries("input_param", {std::move(shapes)});
  origin.SetEntries("top", net.origin.Entries("input"));

  std::vector<Origin> origins = EntryOrigins(net.origin, "layer", net.param.layer_size());
  origins.insert(origins.begin(), std::move(origin));
  net.origin.SetEntries("layer", std::move(origins));
  *net.param.add_layer() = std::move(layer);
  auto& layers = *net.param.mutable_layer();
  std::rotate(layers.pointer_begin(), layers.pointer_end() - 1, layers.pointer_end());
}

}  // namespace

void UpgradeInputs(NetDefinition& net) {
  if (net.param.input().empty()) return;
  if (net.param.input_shape().empty() && net.param.input_dim().empty()) {
    CheckShapelessInputs(net);
  } else {
    PrependInputLayer(net);
  }
  net.param.clear_input();
  net.param.clear_input_shape();
  net.param.clear_input_dim();
}

}  // namespace framework
