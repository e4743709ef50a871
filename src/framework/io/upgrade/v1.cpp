// Upgrades V1 layers, whose type is an enum, and whose parameters have their settings in parallel lists.
#include <algorithm>
#include <cctype>
#include <map>
#include <utility>

#include "framework/io/upgrade/upgrades.hpp"

namespace framework {
namespace {

using V1 = caffe::V1LayerParameter;

std::string TypeName(V1::LayerType type) {
  static const std::map<V1::LayerType, std::string> kIrregular = {{V1::NONE, ""},
                                                                  {V1::ABSVAL, "AbsVal"},
                                                                  {V1::ARGMAX, "ArgMax"},
                                                                  {V1::BN, "BN"},
                                                                  {V1::BNLL, "BNLL"},
                                                                  {V1::CROP, "AutoCrop"},
                                                                  {V1::HDF5_DATA, "HDF5Data"},
                                                                  {V1::HDF5_OUTPUT, "HDF5Output"},
                                                                  {V1::LRN, "LRN"},
                                                                  {V1::MVN, "MVN"},
                                                                  {V1::RELU, "ReLU"},
                                                                  {V1::TANH, "TanH"},
                                                                  {V1::SOFTMAX_LOSS, "SoftmaxWithLoss"}};
  if (const auto found = kIrregular.find(type); found != kIrregular.end()) return found->second;
  std::string name;  // INNER_PRODUCT gives InnerProduct.
  char previous = '_';
  for (const char c : V1::LayerType_Name(type)) {
    if (c != '_') name += previous == '_' ? c : static_cast<char>(std::tolower(c));
    previous = c;
  }
  return name;
}

void JoinParameterLists(const V1& old_layer, caffe::LayerParameter& layer, Origin& origin) {
  const int count = std::max({old_layer.param_size(), old_layer.blob_share_mode_size(), old_layer.blobs_lr_size(),
                              old_layer.weight_decay_size()});
  std::vector<Origin> origins(count);
  for (int i = 0; i < count; ++i) {
    const auto listed = [&](int size, std::string_view from, const char* to) {
      if (i >= size) return false;
      if (origins[i].file().empty()) origins[i] = origin.Field(from, i);
      origins[i].SetEntries(to, {origin.Field(from, i)});
      return true;
    };
    caffe::ParamSpec& spec = *layer.add_param();
    if (listed(old_layer.param_size(), "param", "name")) spec.set_name(old_layer.param(i));
    if (listed(old_layer.blob_share_mode_size(), "blob_share_mode", "share_mode")) {
      const bool strict = old_layer.blob_share_mode(i) == V1::STRICT;
      spec.set_share_mode(strict ? caffe::ParamSpec::STRICT : caffe::ParamSpec::PERMISSIVE);
    }
    if (listed(old_layer.blobs_lr_size(), "blobs_lr", "lr_mult")) spec.set_lr_mult(old_layer.blobs_lr(i));
    if (listed(old_layer.weight_decay_size(), "weight_decay", "decay_mult")) {
      spec.set_decay_mult(old_layer.weight_decay(i));
    }
  }
  origin.SetEntries("param", std::move(origins));
}

void UpgradeLayer(V1& old_layer, caffe::LayerParameter& layer, Origin& origin) {
  if (old_layer.has_type()) layer.set_type(TypeName(old_layer.type()));
  JoinParameterLists(old_layer, layer, origin);
  old_layer.clear_type();
  old_layer.clear_param();
  old_layer.clear_blob_share_mode();
  old_layer.clear_blobs_lr();
  old_layer.clear_weight_decay();

  // Every other field keeps its name, and so its origin.
  std::vector<const google::protobuf::FieldDescriptor*> fields;
  V1::GetReflection()->ListFields(old_layer, &fields);
  for (const auto* field : fields) MoveField(old_layer, field->name(), layer, field->name());
}

}  // namespace

void UpgradeV1Layers(NetDefinition& net) {
  if (net.param.layers().empty()) return;
  if (!net.param.layer().empty()) {
    throw Error(net.origin.Field("layers"),
                R"(the old "layers" is mixed with the current "layer"; write every layer in the same syntax)");
  }
  std::vector<Origin> origins = EntryOrigins(net.origin, "layers", net.param.layers_size());
  for (int i = 0; i < net.param.layers_size(); ++i) {
    UpgradeLayer(*net.param.mutable_layers(i), *net.param.add_layer(), origins[i]);
  }
  net.param.clear_layers();
  net.origin.SetEntries("layers", {});
  net.origin.SetEntries("layer", std::move(origins));
}

}  // namespace framework
