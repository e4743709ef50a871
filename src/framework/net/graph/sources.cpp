// How a net's data layers relate to the rest of it, and to each other.
#include <google/protobuf/descriptor.h>

#include <algorithm>
#include <map>
#include <ranges>
#include <string>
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

// What a value has been computed from.
struct Ancestry {
  bool is_prediction = false;         // It has passed through a layer that has weights.
  std::vector<const Layer*> sources;  // The data layers, in the order of the bottoms. A prediction lists its inputs.
};

// What becomes of a value.
struct Destiny {
  TopUse use;
  bool is_scored = false;            // It reaches a loss or a score, through no layer that has weights.
  std::vector<const Layer*> inputs;  // For a target, the data layers of the prediction that it meets.
};

std::vector<Ancestry> FindAncestries(const Graph& graph) {
  std::vector<Ancestry> ancestries(graph.values.size());
  for (const Node& node : graph.nodes) {
    const bool has_weights = HasWeights(*node.layer);
    const bool takes_prediction =
        std::ranges::any_of(node.bottoms, [&](int id) { return ancestries[id].is_prediction; });
    Ancestry ancestry{.is_prediction = has_weights || takes_prediction, .sources = {}};
    if (node.layer->source() != nullptr) ancestry.sources = {node.layer.get()};
    for (const int bottom : node.bottoms) {
      if (takes_prediction && !ancestries[bottom].is_prediction) continue;
      for (const Layer* source : ancestries[bottom].sources) {
        if (std::ranges::count(ancestry.sources, source) == 0) ancestry.sources.push_back(source);
      }
    }
    for (const int top : node.tops) ancestries[top] = ancestry;
  }
  return ancestries;
}

bool Scores(const Layer& layer) {
  const auto counts = [](float weight) { return weight != 0; };
  return layer.is_loss() || layer.TakesClasses(1) ||
         (!IsSplit(layer) && std::ranges::any_of(layer.param().loss_weight(), counts));
}

// `destinies` has those of the node's tops already.
Destiny DestinyOfBottom(const Node& node, int bottom, const std::vector<Ancestry>& ancestries,
                        const std::vector<Destiny>& destinies) {
  const Layer& layer = *node.layer;
  Destiny destiny;
  if (HasWeights(layer)) {
    destiny.use.is_input = true;
    return destiny;
  }
  destiny.is_scored = Scores(layer) || std::ranges::any_of(node.tops, [&](int id) { return destinies[id].is_scored; });

  // A target is what meets a prediction on the way to a score. Without any prediction, a loss's first bottom is one.
  const auto found = std::ranges::find_if(node.bottoms, [&](int id) { return ancestries[id].is_prediction; });
  const bool has_prediction = found != node.bottoms.end();
  const bool classes = layer.TakesClasses(bottom);
  if (Scores(layer) || (destiny.is_scored && has_prediction && layer.HasGradient(bottom))) {
    const bool is_target = classes || (has_prediction ? !ancestries[node.bottoms[bottom]].is_prediction : bottom > 0);
    destiny.use = {.is_input = !is_target, .is_target = is_target, .is_classes = classes, .is_direct = classes};
    if (is_target) destiny.inputs = ancestries[has_prediction ? *found : node.bottoms[0]].sources;
    return destiny;
  }
  if (bottom > 0 && !layer.HasGradient(bottom)) return {};  // Such a bottom gives only a shape, as for a crop.
  TopUse& use = destiny.use;
  for (const int top : node.tops) {
    const TopUse& later = destinies[top].use;
    use.is_input = use.is_input || later.is_input;
    use.is_target = use.is_target || later.is_target;
    use.is_classes = use.is_classes || later.is_classes;
    use.is_direct = use.is_direct || (later.is_direct && IsSplit(layer));
    if (destiny.inputs.empty()) destiny.inputs = destinies[top].inputs;
  }
  return destiny;
}

// Gives the layers whose targets meet one prediction their partners among its inputs. As many of each pair up in order.
// Otherwise, targets belong to the last inputs before them in the net, or else to the first.
void PairUp(const std::vector<const Layer*>& inputs, const std::vector<const Layer*>& targets, Graph& graph) {
  const Layer* latest = inputs.front();
  std::size_t paired = 0;
  for (const auto& layer : graph.layers) {
    if (std::ranges::count(inputs, layer.get()) > 0) latest = layer.get();
    if (std::ranges::count(targets, layer.get()) == 0) continue;
    graph.context->UseOf(*layer).partner = inputs.size() == targets.size() ? inputs[paired++] : latest;
  }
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
  const std::vector<Ancestry> ancestries = FindAncestries(graph);
  std::vector<Destiny> destinies(graph.values.size());
  for (const Node& node : std::views::reverse(graph.nodes)) {
    for (int i = 0; i < std::ssize(node.bottoms); ++i) {
      destinies[node.bottoms[i]] = DestinyOfBottom(node, i, ancestries, destinies);
    }
  }
  std::map<std::vector<const Layer*>, std::vector<const Layer*>> targets_by_inputs;
  for (const Node& node : graph.nodes) {
    if (node.layer->source() == nullptr) continue;
    SourceUse& use = graph.context->UseOf(*node.layer);
    for (const int top : node.tops) use.tops.push_back(destinies[top].use);
    const auto target = std::ranges::find_if(node.tops, [&](int id) { return !destinies[id].inputs.empty(); });
    if (target == node.tops.end() || std::ranges::any_of(use.tops, &TopUse::is_input)) continue;
    targets_by_inputs[destinies[*target].inputs].push_back(node.layer.get());
  }
  for (const auto& [inputs, targets] : targets_by_inputs) PairUp(inputs, targets, graph);
}

void AssignSeeds(Graph& graph) {
  std::vector<std::uint64_t> source_seeds;
  std::map<std::string, std::size_t> repeats;
  for (std::size_t id = 0; id < graph.layers.size(); ++id) {
    Layer& layer = *graph.layers[id];
    std::uint64_t seed = DeriveSeed(graph.seed, id);
    if (layer.source() != nullptr && graph.context->UseOf(layer).partner == nullptr) {
      const std::size_t repeat = repeats[SettingsOf(layer)]++;
      if (repeat == source_seeds.size()) source_seeds.push_back(seed);
      seed = source_seeds[repeat];
    }
    LayerBinding(layer).SetSeed(seed);
  }
  for (const auto& layer : graph.layers) {
    if (layer->source() == nullptr) continue;
    if (const Layer* partner = graph.context->UseOf(*layer).partner) LayerBinding(*layer).SetSeed(partner->seed());
  }
}

}  // namespace framework
