#include "framework/layers/data/input_shapes.hpp"

#include <algorithm>
#include <vector>

#include "framework/core/units.hpp"

namespace framework {
namespace {

void SetShape(caffe::LayerParameter& layer, int top, const Shape& shape) {
  caffe::InputParameter& fields = *layer.mutable_input_param();
  const caffe::BlobShape for_all = fields.shape_size() == 1 ? fields.shape(0) : caffe::BlobShape();
  while (fields.shape_size() < layer.top_size()) *fields.add_shape() = for_all;
  fields.mutable_shape(top)->mutable_dim()->Assign(shape.begin(), shape.end());
  fields.clear_shape_is_assumed();
}

}  // namespace

void SetInputShapes(const std::map<std::string, Shape>& shapes, NetDefinition& definition) {
  if (shapes.empty()) return;
  std::vector<std::string> inputs;
  for (caffe::LayerParameter& layer : *definition.param.mutable_layer()) {
    if (layer.type() != "Input") continue;
    for (int top = 0; top < layer.top_size(); ++top) {
      inputs.push_back(layer.top(top));
      if (const auto stated = shapes.find(layer.top(top)); stated != shapes.end()) SetShape(layer, top, stated->second);
    }
    if (const Shape& stated = shapes.begin()->second; layer.input_param().shape_is_assumed() && !stated.empty()) {
      for (caffe::BlobShape& assumed : *layer.mutable_input_param()->mutable_shape()) {
        if (assumed.dim_size() > 0) assumed.set_dim(0, stated[0]);
      }
    }
  }
  for (const auto& [name, shape] : shapes) {
    if (std::ranges::find(inputs, name) != inputs.end()) continue;
    throw Error(definition.origin.AtLine(0), Text("a shape is given for \"", name, "\", but the net ",
                                                  inputs.empty() ? "has no input" : "takes " + Enumerate(inputs)));
  }
}

}  // namespace framework
