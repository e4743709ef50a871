// How a net's data layers relate to the rest of it, and to each other.
#include <google/protobuf/descriptor.h>

#include <algorithm>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "framework/kit/random.hpp"
#include "framework/layers/binding.hpp"
#include "framework/layers/shape/split.hpp"
#include "framework/net/graph/graph.hpp"

namespace framework {
namespace {

// Parameters do not exist before a layer is set up, but the settings of a layer that has weights can name their filler.
bool HasWeights(const Layer& layer) {
  std::vector<const google::protobuf::FieldDescriptor*> fields;
  caffe::LayerParameter::GetReflection()->ListFields(layer.param(), &fields);
  return std::ranges::any_of(fields, [](const google::protobuf::FieldDescriptor* field) {
    return field->message_type() != nullptr && field->message_type()->FindFieldByName("weight_filler") != nullptr;
  });
}

// `uses` has those of the node's tops already.
TopUse UseOfBottom(const Node& node, int bottom, const std::vector<TopUse>& uses) {
  const Layer& layer = *node.layer;
  if (layer.TakesClasses(bottom)) return {.is_target = true, .is_classes = true, .is_direct = true};
  if (layer.is_loss() || layer.TakesClasses(1)) return {.is_input = bottom == 0, .is_target = bottom > 0};
  if (HasWeights(layer)) return {.is_input = true};
  TopUse use;
  for (const int top : node.tops) {
    use.is_input = use.is_input || uses[top].is_input;
    if (bottom > 0) continue;  // Such a bottom may give only a shape.
    use.is_target = use.is_target || uses[top].is_target;
    use.is_classes = use.is_classes || uses[top].is_classes;
    use.is_direct = use.is_direct || (uses[top].is_direct && IsSplit(layer));
  }
  // A later bottom of a layer on the targets' side, such as the reference of a crop, does not make an input of it.
  if (bottom > 0 && !layer.HasGradient(bottom)) use.is_input = false;
  return use;
}

std::string SettingsOf(const Layer& layer) {
  caffe::LayerParameter settings = layer.param();
  settings.clear_name();
  settings.clear_top();
  settings.clear_include();
  settings.clear_exclude();
  return settings.SerializeAsString();
}

}  // namespace

void FindSourceUses(Graph& graph) {
  std::vector<TopUse> uses(graph.values.size());
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    for (int i = 0; i < std::ssize(node->bottoms); ++i) uses[node->bottoms[i]] = UseOfBottom(*node, i, uses);
  }
  const Layer* inputs = nullptr;
  std::vector<SourceUse*> without_partner;
  for (const Node& node : graph.nodes) {
    if (node.layer->source() == nullptr) continue;
    SourceUse& use = graph.context->UseOf(*node.layer);
    for (const int top : node.tops) use.tops.push_back(uses[top]);
    if (std::ranges::any_of(use.tops, &TopUse::is_input)) {
      inputs = node.layer.get();
    } else if (std::ranges::any_of(use.tops, &TopUse::is_target)) {
      without_partner.push_back(&use);
    }
    // Targets belong to the inputs that come before them, or else to the first that follow.
    if (inputs == nullptr) continue;
    for (SourceUse* targets : std::exchange(without_partner, {})) targets->partner = inputs;
  }
}

void AssignSeeds(Graph& graph) {
  std::vector<std::uint64_t> source_seeds;
  std::map<std::string, std::size_t> repeats;
  for (std::size_t id = 0; id < graph.layers.size(); ++id) {
    Layer& layer = *graph.layers[id];
    std::uint64_t seed = DeriveSeed(graph.seed, id);
    if (layer.source() != nullptr) {
      const std::size_t repeat = repeats[SettingsOf(layer)]++;
      if (repeat == source_seeds.size()) source_seeds.push_back(seed);
      seed = source_seeds[repeat];
    }
    LayerBinding(layer).SetSeed(seed);
  }
}

}  // namespace framework
