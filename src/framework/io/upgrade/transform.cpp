// Before `transform_param`, each data layer had the same four fields in its own message.
#include <utility>

#include "framework/io/upgrade/upgrades.hpp"

namespace framework {
namespace {

const char* OwnMessage(caffe::V1LayerParameter::LayerType type) {
  if (type == caffe::V1LayerParameter::DATA) return "data_param.";
  if (type == caffe::V1LayerParameter::IMAGE_DATA) return "image_data_param.";
  if (type == caffe::V1LayerParameter::WINDOW_DATA) return "window_data_param.";
  return nullptr;
}

}  // namespace

void UpgradeTransformFields(NetDefinition& net) {
  std::vector<Origin> origins = EntryOrigins(net.origin, "layers", net.param.layers_size());
  for (int i = 0; i < net.param.layers_size(); ++i) {
    caffe::V1LayerParameter& layer = *net.param.mutable_layers(i);
    const char* message = OwnMessage(layer.type());
    if (message == nullptr) continue;
    for (const char* field : {"scale", "mean_file", "crop_size", "mirror"}) {
      MoveField(layer, origins[i], Text(message, field), Text("transform_param.", field));
    }
  }
  net.origin.SetEntries("layers", std::move(origins));
}

}  // namespace framework
