// The preprocessing that a weights file records beside its values.
#include <algorithm>

#include "framework/io/weights.hpp"

namespace framework {

std::optional<StoredTransform> FindImageTransform(const std::vector<StoredLayer>& layers) {
  std::optional<StoredTransform> first;
  for (const StoredLayer& layer : layers) {
    if (!layer.transform) continue;
    if (layer.transform->has_mean_file() || !layer.transform->mean_value().empty()) return layer.transform;
    if (!first) first = layer.transform;
  }
  return first;
}

void AttachTransforms(std::vector<LayerToSave>& layers, const std::optional<StoredTransform>& inherited) {
  for (LayerToSave& layer : layers) {
    if (layer.param->has_transform_param()) layer.transform = &layer.param->transform_param();
  }
  if (!inherited || layers.empty() || std::ranges::any_of(layers, &LayerToSave::transform)) return;
  layers.front().transform = &*inherited;
}

}  // namespace framework
