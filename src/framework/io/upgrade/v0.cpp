// Upgrades V0 layers, which have flat fields in a nested `layer`, types in lower case, and a separate layer for
// padding.
#include <glog/logging.h>

#include <algorithm>
#include <cctype>
#include <unordered_map>
#include <utility>

#include "framework/io/upgrade/upgrades.hpp"

namespace framework {
namespace {

using V1 = caffe::V1LayerParameter;

// A V0 field, and its name in the type's own message if that differs.
struct Rename {
  const char* from;
  const char* to = from;
};

// Says into which message of a V1 layer some V0 fields move.
struct Destination {
  V1::LayerType type;  // NONE stands for every type.
  const char* message;
  std::vector<Rename> fields;
};

const std::vector<Destination>& Destinations() {
  constexpr Rename kBias = {"biasterm", "bias_term"};
  constexpr Rename kKernel = {"kernelsize", "kernel_size"};
  constexpr Rename kBatch = {"batchsize", "batch_size"};
  static const std::vector<Destination> kDestinations = {
      {V1::NONE, "", {{"name"}, {"blobs"}, {"blobs_lr"}, {"weight_decay"}}},
      {V1::NONE, "transform_param.", {{"scale"}, {"meanfile", "mean_file"}, {"cropsize", "crop_size"}, {"mirror"}}},
      {V1::CONCAT, "concat_param.", {{"concat_dim"}}},
      {V1::CONVOLUTION,
       "convolution_param.",
       {{"num_output"}, kBias, {"weight_filler"}, {"bias_filler"}, {"pad"}, kKernel, {"group"}, {"stride"}}},
      {V1::DATA, "data_param.", {{"source"}, kBatch, {"rand_skip"}}},
      {V1::DROPOUT, "dropout_param.", {{"dropout_ratio"}}},
      {V1::HDF5_DATA, "hdf5_data_param.", {{"source"}, kBatch}},
      {V1::HDF5_OUTPUT, "", {{"hdf5_output_param"}}},
      {V1::IMAGE_DATA,
       "image_data_param.",
       {{"source"}, kBatch, {"rand_skip"}, {"shuffle_images", "shuffle"}, {"new_height"}, {"new_width"}}},
      {V1::INFOGAIN_LOSS, "infogain_loss_param.", {{"source"}}},
      {V1::INNER_PRODUCT, "inner_product_param.", {{"num_output"}, kBias, {"weight_filler"}, {"bias_filler"}}},
      {V1::LRN, "lrn_param.", {{"local_size"}, {"alpha"}, {"beta"}, {"k"}}},
      {V1::POOLING, "pooling_param.", {{"pad"}, kKernel, {"stride"}, {"pool"}}},
      {V1::WINDOW_DATA,
       "window_data_param.",
       {{"source"},
        kBatch,
        {"det_fg_threshold", "fg_threshold"},
        {"det_bg_threshold", "bg_threshold"},
        {"det_fg_fraction", "fg_fraction"},
        {"det_context_pad", "context_pad"},
        {"det_crop_mode", "crop_mode"}}},
  };
  return kDestinations;
}

Error LayerError(const V1& layer, const Origin& origin, const std::string& message) {
  Error error(origin, message);
  error.BlameLayer(origin, layer.layer().has_name() ? layer.layer().name() : layer.name(), layer.layer().type());
  return error;
}

std::string V0Name(V1::LayerType type) {
  if (type == V1::CONVOLUTION) return "conv";
  if (type == V1::POOLING) return "pool";
  if (type == V1::INNER_PRODUCT) return "innerproduct";
  if (type == V1::IMAGE_DATA) return "images";
  std::string name(V1::LayerType_Name(type));
  std::ranges::transform(name, name.begin(), [](unsigned char c) { return static_cast<char>(std::tolower(c)); });
  return name;
}

V1::LayerType TypeOf(const V1& layer, const Origin& origin) {
  std::vector<std::string> names;
  for (int number = V1::NONE + 1; number <= V1::LayerType_MAX; ++number) {
    if (!V1::LayerType_IsValid(number)) continue;
    const auto type = static_cast<V1::LayerType>(number);
    if (names.emplace_back(V0Name(type)) == layer.layer().type()) return type;
  }
  const std::string& type = layer.layer().type();
  throw LayerError(layer, origin.Field("layer.type"), Text("unknown type \"", type, '"', DidYouMean(type, names)));
}

void Flatten(V1& layer, Origin& origin) {
  layer.set_type(TypeOf(layer, origin));
  origin.SetEntries("type", {origin.Field("layer.type")});
  for (const Destination& destination : Destinations()) {
    if (destination.type != V1::NONE && destination.type != layer.type()) continue;
    for (const Rename& field : destination.fields) {
      MoveField(layer, origin, Text("layer.", field.from), Text(destination.message, field.to));
    }
  }
  std::vector<const google::protobuf::FieldDescriptor*> left;
  caffe::V0LayerParameter::GetReflection()->ListFields(layer.layer(), &left);
  for (const auto* field : left) {
    if (field->name() == "type") continue;
    const std::string message = Text(field->name(), " means nothing to this type, and is ignored");
    LOG(WARNING) << LayerError(layer, origin.Field(Text("layer.", field->name())), message).what();
  }
  layer.clear_layer();
}

struct Padding {
  std::string name;
  std::string bottom;
  std::uint32_t pad = 0;
  Origin origin;
};

void FoldPadding(const Padding& padding, V1& layer, Origin& origin) {
  if (layer.bottom_size() != 1 || (layer.layer().type() != "conv" && layer.layer().type() != "pool")) {
    throw LayerError(layer, origin,
                     Text("reads the padding layer \"", padding.name, "\"; only a conv or a pool with one bottom can"));
  }
  layer.set_bottom(0, padding.bottom);
  layer.mutable_layer()->set_pad(padding.pad);
  Origin nested = origin.Field("layer");
  nested.SetEntries("pad", {padding.origin});
  origin.SetEntries("layer", {std::move(nested)});
}

}  // namespace

void UpgradeV0Layers(NetDefinition& net) {
  if (std::ranges::none_of(net.param.layers(), &V1::has_layer)) return;
  std::vector<Origin> old_origins = EntryOrigins(net.origin, "layers", net.param.layers_size());
  google::protobuf::RepeatedPtrField<V1> old_layers;
  old_layers.Swap(net.param.mutable_layers());

  std::vector<Origin> origins;
  std::unordered_map<std::string, Padding> padded;  // The blobs whose latest writer is a padding layer.
  for (int i = 0; i < old_layers.size(); ++i) {
    V1& layer = old_layers[i];
    Origin& origin = old_origins[i];
    for (int b = 0; b < layer.bottom_size(); ++b) {
      if (const auto found = padded.find(layer.bottom(b)); found != padded.end())
        FoldPadding(found->second, layer, origin);
    }
    if (layer.layer().type() == "padding") {
      if (layer.bottom_size() != 1 || layer.top_size() != 1) {
        throw LayerError(layer, origin, "takes one bottom and one top");
      }
      padded[layer.top(0)] = {layer.layer().name(), layer.bottom(0), layer.layer().pad(), origin.Field("layer.pad")};
      continue;
    }
    for (const std::string& top : layer.top()) padded.erase(top);
    if (layer.has_layer()) Flatten(layer, origin);
    *net.param.add_layers() = std::move(layer);
    origins.push_back(std::move(origin));
  }
  net.origin.SetEntries("layers", std::move(origins));
}

}  // namespace framework
