// From a list of layer messages to nodes and values.
#include <glog/logging.h>

#include <algorithm>
#include <cmath>
#include <optional>
#include <set>
#include <utility>

#include "framework/core/problems.hpp"
#include "framework/core/units.hpp"
#include "framework/io/limits.hpp"
#include "framework/layers/binding.hpp"
#include "framework/layers/registry.hpp"
#include "framework/layers/shape/split.hpp"
#include "framework/layers/unread_settings.hpp"
#include "framework/net/graph/graph.hpp"
#include "framework/net/graph/resolve.hpp"

namespace framework {
namespace {

constexpr char kAnonymous[] = "(automatic)";  // Caffe's name for the top that a loss layer gets when it has none.

void CheckCount(const char* noun, int count, int least, int most) {
  if (count >= least && count <= most) return;
  const std::string allowed = least == most        ? Text(least)
                              : most == kUnlimited ? Text(least, " or more")
                                                   : Text(least, most == least + 1 ? " or " : " to ", most);
  throw Error(Text("it has ", Plural(count, noun), ", but takes ", allowed));
}

// A layer as the file has it, before any Split is inserted.
struct Declared {
  struct Write {
    std::string name;
    float loss_weight = 0;
    bool weight_is_stated = false;
    std::vector<std::pair<int, int>> consumers;  // Layer and bottom.
    int value = kNone;
  };

  caffe::LayerParameter param;
  Origin origin;
  std::shared_ptr<Layer> layer;
  std::vector<Write> writes;
  std::vector<int> bottoms;  // Values, filled in as their producers are emitted.
};

class Wiring {
 public:
  Wiring(const caffe::NetParameter& net, const caffe::NetState& state, Graph& graph)
      : net_(net), state_(state), graph_(graph) {}

  void Declare(const ResolvedLayer& resolved, caffe::LayerParameter& param, const Origin& origin) {
    try {
      const ScopedDefinitionFile file(origin.file());
      Declared declared{.layer = CreateLayer(param)};
      declared.origin = origin;
      NoteUnreadSettings(param, origin);
      DeclareBottoms(resolved, param, origin);
      declared.writes = DeclareTops(resolved, param, origin, *declared.layer);
      declared.bottoms.resize(param.bottom_size());
      if (!param.has_phase()) param.set_phase(state_.phase());
      declared.param = std::move(param);
      declared_.push_back(std::move(declared));
    } catch (Error& error) {
      error.BlameLayer(origin, param.name(), param.type());
      throw;
    }
  }

  void Emit() {
    unread_settings_.ThrowIfAny();
    for (Declared& declared : declared_) EmitWithSplits(declared);
    std::ranges::sort(graph_.outputs, {}, [&](int name) -> const std::string& { return graph_.blob_names[name]; });
    for (const int value : graph_.last_writes) graph_.blobs.push_back(graph_.values[value].blob);
  }

 private:
  // Trained weights expect what Caffe did, which is to ignore such settings. So they stop only a net that is to learn.
  void NoteUnreadSettings(const caffe::LayerParameter& param, const Origin& origin) {
    for (Error& error : FindUnreadSettings(param, origin)) {
      if (state_.phase() == caffe::TRAIN) {
        unread_settings_.Add(std::move(error));
      } else {
        LOG(WARNING) << error.what();
      }
    }
  }

  void DeclareBottoms(const ResolvedLayer& resolved, const caffe::LayerParameter& param, const Origin& origin) {
    for (int i = 0; i < param.bottom_size(); ++i) {
      const std::optional<TopId>& producer = resolved.producers[i];
      if (!producer) throw Error(origin.Field("bottom", i), NoSuchBottom(param.bottom(i), resolved.index));
      declared_[producer->layer].writes[producer->top].consumers.emplace_back(std::ssize(declared_), i);
    }
    if (!param.propagate_down().empty() && param.propagate_down_size() != param.bottom_size()) {
      throw Error(origin.Field("propagate_down"),
                  Text("propagate_down is given ", Plural(param.propagate_down_size(), "time"), " for ",
                       Plural(param.bottom_size(), "bottom"), "; give one for each, or none"));
    }
  }

  // `reader` is the position in the definition of the layer that has this bottom.
  std::string NoSuchBottom(const std::string& name, int reader) const {
    const std::string problem = Text("no earlier layer produces the bottom \"", name, '"');
    const auto has_name = [&](const auto& names) { return std::ranges::find(names, name) != names.end(); };
    for (int i = 0; i < net_.layer_size(); ++i) {
      const caffe::LayerParameter& other = net_.layer(i);
      if (!has_name(other.top())) continue;
      if (i < reader) {
        return Text(problem, "; layer \"", other.name(), "\" would, but its rules leave it out of this ",
                    caffe::Phase_Name(state_.phase()), " net");
      }
      if (!has_name(other.bottom())) {
        return Text(problem, "; layer \"", other.name(), "\" does, but comes later, so move it up");
      }
    }
    std::set<std::string> known;
    for (const Declared& earlier : declared_) known.insert(earlier.param.top().begin(), earlier.param.top().end());
    const std::string guess = DidYouMean(name, {known.begin(), known.end()});
    return problem + (guess.empty() ? "; name a top of a layer above, or add an Input layer" : guess);
  }

  std::vector<Declared::Write> DeclareTops(const ResolvedLayer& resolved, const caffe::LayerParameter& param,
                                           const Origin& origin, const Layer& layer) const {
    std::vector<Declared::Write> writes(std::max(param.top_size(), layer.is_loss() ? 1 : 0), {.name = kAnonymous});
    for (int i = 0; i < param.top_size(); ++i) {
      const std::string& name = writes[i].name = param.top(i);
      const std::optional<TopId>& earlier = resolved.overwritten[i];
      if (!earlier) continue;
      if (earlier->layer == std::ssize(declared_))
        throw Error(origin.Field("top", i), Text("it has two tops named \"", name, '"'));
      if (std::ranges::find(param.bottom(), name) == param.bottom().end()) {
        throw Error(origin.Field("top", i), Text("the top \"", name, "\" is already produced by layer \"",
                                                 declared_[earlier->layer].param.name(),
                                                 "\"; rename one, or give them include rules that keep them apart"));
      }
    }

    if (layer.is_loss()) writes[0].loss_weight = 1;
    if (param.loss_weight().empty()) return writes;
    if (param.loss_weight_size() != std::ssize(writes)) {
      throw Error(origin.Field("loss_weight"),
                  Text("loss_weight is given ", Plural(param.loss_weight_size(), "time"), " for ",
                       Plural(std::ssize(writes), "top"), "; give one for each, or none"));
    }
    for (int i = 0; i < param.loss_weight_size(); ++i) {
      if (!std::isfinite(param.loss_weight(i))) {
        throw Error(origin.Field("loss_weight", i),
                    Text("loss_weight is ", param.loss_weight(i), "; use a finite number"));
      }
      writes[i].loss_weight = param.loss_weight(i);
      writes[i].weight_is_stated = true;
    }
    return writes;
  }

  void EmitWithSplits(Declared& declared) {
    // A stated loss weight counts as a consumer, the first one.
    const auto weighted = [](const Declared::Write& write) { return write.weight_is_stated && write.loss_weight != 0; };
    const auto is_split = [&](const Declared::Write& write) {
      return write.consumers.size() + (weighted(write) ? 1 : 0) > 1;
    };

    Node node{.layer = declared.layer, .bottoms = declared.bottoms};
    for (int i = 0; i < std::ssize(declared.writes); ++i) {
      Declared::Write& write = declared.writes[i];
      const bool weight_moves = is_split(write) && weighted(write);
      if (weight_moves) declared.param.set_loss_weight(i, 0);
      write.value = AddValue(write.name, weight_moves ? 0 : write.loss_weight, write.consumers.empty());
      node.tops.push_back(write.value);
    }
    const Layer& layer = AddNode(std::move(node), std::move(declared.param), declared.origin);

    for (int i = 0; i < std::ssize(declared.writes); ++i) {
      const Declared::Write& write = declared.writes[i];
      if (is_split(write)) {
        EmitSplit(write, Text(write.name, '_', layer.name(), '_', i, "_split"), weighted(write), layer);
      } else if (!write.consumers.empty()) {
        declared_[write.consumers[0].first].bottoms[write.consumers[0].second] = write.value;
      }
    }
  }

  void EmitSplit(const Declared::Write& write, const std::string& name, bool weighted, const Layer& producer) {
    caffe::LayerParameter param = DeclareSplit(name, write.name, state_.phase());
    Node node{.layer = CreateLayer(param), .bottoms = {write.value}};
    const auto add_top = [&](float loss_weight, bool is_output) {
      param.add_top(Text(name, '_', param.top_size()));
      if (weighted) param.add_loss_weight(loss_weight);
      return node.tops.emplace_back(AddValue(param.top(param.top_size() - 1), loss_weight, is_output));
    };
    if (weighted) add_top(write.loss_weight, true);
    for (const auto& [layer, bottom] : write.consumers) {
      declared_[layer].bottoms[bottom] = add_top(0, false);
      declared_[layer].param.set_bottom(bottom, param.top(param.top_size() - 1));
    }
    AddNode(std::move(node), std::move(param), producer.origin());
  }

  // A value of the node that is about to be added.
  int AddValue(const std::string& name, float loss_weight, bool is_output) {
    const int id = static_cast<int>(graph_.values.size());
    Value value{.blob = std::make_shared<Blob>(),
                .name = static_cast<int>(graph_.blob_names.size()),
                .producer = static_cast<int>(graph_.nodes.size()),
                .loss_weight = loss_weight};
    const auto [entry, is_new] = graph_.blob_ids.try_emplace(name, value.name);
    if (is_new || name == kAnonymous) {
      graph_.blob_names.push_back(name);
      graph_.last_writes.push_back(id);
    } else {
      value.name = entry->second;
      value.first_write = false;
      graph_.values[std::exchange(graph_.last_writes[value.name], id)].next_writer = value.producer;
    }
    if (is_output && name != kAnonymous) graph_.outputs.push_back(value.name);
    graph_.values.push_back(std::move(value));
    return id;
  }

  const Layer& AddNode(Node node, caffe::LayerParameter param, const Origin& origin) {
    const int id = static_cast<int>(graph_.nodes.size());
    Layer& layer = *node.layer;
    LayerBinding(layer).Attach(std::move(param), origin, graph_.context);
    OnBehalfOf(layer, [&] {
      const Arity arity = layer.arity();
      CheckCount("bottom", static_cast<int>(node.bottoms.size()), arity.min_bottoms, arity.max_bottoms);
      CheckCount("top", static_cast<int>(node.tops.size()), arity.min_tops, arity.max_tops);
    });
    graph_.layer_ids.try_emplace(layer.name(), id);
    graph_.layers.push_back(node.layer);
    graph_.nodes.push_back(std::move(node));
    return layer;
  }

  const caffe::NetParameter& net_;  // Its layers are emptied as they are declared.
  const caffe::NetState& state_;
  Graph& graph_;
  Problems unread_settings_;
  std::vector<Declared> declared_;
};

}  // namespace

void Wire(NetDefinition definition, const caffe::NetState& state, Graph& graph) {
  if (definition.param.layer_size() > kMaxLayers) throw TooManyLayers(definition.origin.AtLine(0));
  Wiring wiring(definition.param, state, graph);
  for (const ResolvedLayer& layer : ResolveLayers(definition, state)) {
    wiring.Declare(layer, *definition.param.mutable_layer(layer.index), definition.origin.Field("layer", layer.index));
  }
  wiring.Emit();
  if (graph.nodes.empty()) {
    throw Error(definition.origin.AtLine(0), definition.param.layer().empty()
                                                 ? "the net has no layers"
                                                 : Text("the include and exclude rules leave no layer in the ",
                                                        caffe::Phase_Name(state.phase()), " net"));
  }
}

}  // namespace framework
