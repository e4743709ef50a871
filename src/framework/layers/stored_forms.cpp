#include "framework/layers/stored_forms.hpp"

#include <algorithm>
#include <utility>

namespace framework {

void AdaptToLayer(const Layer& layer, const std::filesystem::path& file, StoredLayer& stored) {
  if (const auto* adapter = dynamic_cast<const AdaptsStoredLayer*>(&layer)) adapter->Adapt(stored, file);
  if (layer.param().strict_dim()) return;
  for (auto& [index, blob] : stored.blobs) {
    if (index < std::ssize(layer.blobs())) Reinterpret(blob, layer.blobs()[index]->shape());
  }
}

void Reinterpret(StoredBlob& stored, const Shape& shape) {
  double count = 1;  // The sizes in a damaged file would overflow an integer.
  for (const std::int64_t size : stored.shape.axes) count *= static_cast<double>(size);
  if (count == static_cast<double>(Count(shape))) stored.shape = {.axes = shape};
}

StoredBlob ConstantBlob(const Shape& shape, float value) {
  return {{.axes = shape}, [value](std::span<float> values) { std::ranges::fill(values, value); }};
}

void TransformValues(StoredBlob& stored, std::function<float(float)> function) {
  stored.read = [read = std::move(stored.read), function = std::move(function)](std::span<float> values) {
    read(values);
    std::ranges::transform(values, values.begin(), function);
  };
}

StoredUnits::StoredUnits(const std::vector<std::shared_ptr<Layer>>& layers) {
  for (const auto& layer : layers) {
    const auto* scaler = dynamic_cast<const ScalesTargets*>(layer.get());
    const ScalesTargets::Units units = scaler != nullptr ? scaler->units() : ScalesTargets::Units{};
    if (units.layer.empty()) continue;
    const auto scaled = std::ranges::find(layers, units.layer, [](const auto& other) { return other->name(); });
    if (scaled == layers.end())
      layer->Fail("it scales the targets of \"", units.layer, "\", but there is no such layer");
    for (const auto& parameter : (*scaled)->blobs()) {
      if (parameter->num() % std::ssize(units.sizes) != 0) {
        (*scaled)->Fail("it has ", parameter->num(), " outputs; use a multiple of the ", units.sizes.size(),
                        " targets that layer \"", layer->name(), "\" gives");
      }
      sizes_[parameter.get()] = units.sizes;
    }
  }
}

void StoredUnits::FromFile(const Blob& parameter, std::span<float> values) const {
  const auto found = sizes_.find(&parameter);
  if (found == sizes_.end()) return;
  const std::size_t run = values.size() / found->second.size();
  for (std::size_t i = 0; i < values.size(); ++i) values[i] /= found->second[i / run];
}

const Blob* StoredUnits::ForFile(const Blob* parameter) {
  const auto found = sizes_.find(parameter);
  if (found == sizes_.end()) return parameter;
  Blob& copy = copies_[parameter];
  copy.ReshapeLike(*parameter);
  const std::span<const float> from = parameter->values();
  const std::span<float> to = copy.mutable_values();
  const std::size_t run = from.size() / found->second.size();
  for (std::size_t i = 0; i < from.size(); ++i) to[i] = from[i] * found->second[i / run];
  return &copy;
}

}  // namespace framework
