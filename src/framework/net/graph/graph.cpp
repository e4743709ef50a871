#include "framework/net/graph/graph.hpp"

#include <glog/logging.h>

#include <algorithm>

#include "framework/core/buffer.hpp"
#include "framework/kit/role.hpp"
#include "framework/layers/binding.hpp"

namespace framework {
namespace {

// The lines keep Caffe's wording, which tools that summarise a net look for.
void LogShape(const Blob& top, float loss_weight) {
  std::string sizes;
  for (const std::int64_t size : top.shape()) sizes += Text(size, ' ');
  LOG(INFO) << "Top shape: " << sizes << '(' << top.count() << ')';
  LOG_IF(INFO, loss_weight != 0) << "    with loss weight " << loss_weight;
}

void Refresh(const Blob& blob) {
  blob.data_buffer()->RefreshView();
  blob.diff_buffer()->RefreshView();
}

void MarkInputs(const Node& node, Graph& graph) {
  for (const int top : node.tops) {
    graph.values[top].is_input = true;
    graph.inputs.push_back(graph.values[top].name);
  }
}

// Marks each layer that has a learnable parameter, or comes after one that has.
void MarkLearning(Graph& graph) {
  std::vector<bool> learning(graph.values.size());
  for (Node& node : graph.nodes) {
    const caffe::LayerParameter& param = node.layer->param();
    for (int i = 0; i < std::ssize(node.bottoms); ++i) {
      const bool wanted = param.propagate_down().empty() ? bool{learning[node.bottoms[i]]} : param.propagate_down(i);
      node.propagate_down.push_back(wanted);
      node.needs_backward = node.needs_backward || learning[node.bottoms[i]];
    }
    auto& slots = LayerBinding(*node.layer).slots();
    for (int i = 0; i < std::ssize(slots); ++i) {
      slots[i].propagate_down = slots[i].learnable && (i >= param.param_size() || param.param(i).lr_mult() != 0);
      node.needs_backward = node.needs_backward || slots[i].propagate_down;
    }
    for (const int top : node.tops) learning[top] = node.needs_backward;
  }
}

// Unmarks the layers and bottoms that no loss's gradient reaches.
void UnmarkUnreached(Graph& graph) {
  std::vector<bool> reached(graph.values.size());
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    const auto has_gradient = [&](int top) { return reached[top] || graph.values[top].loss_weight != 0; };
    node->needs_backward = node->needs_backward && std::ranges::any_of(node->tops, has_gradient);
    for (int i = 0; i < std::ssize(node->bottoms); ++i) {
      reached[node->bottoms[i]] = node->needs_backward && node->propagate_down[i] && node->layer->HasGradient(i);
      node->propagate_down[i] = reached[node->bottoms[i]];
    }
  }
}

}  // namespace

Blobs Graph::BlobsOf(const std::vector<int>& value_ids) const {
  Blobs found;
  found.reserve(value_ids.size());
  for (const int id : value_ids) found.push_back(values[id].blob.get());
  return found;
}

void Graph::RefreshViews() const {
  for (const auto& blob : blobs) Refresh(*blob);
  for (const auto& layer : layers) {
    for (const auto& parameter : layer->blobs()) Refresh(*parameter);
  }
}

void Graph::RefreshViewsOf(int layer) const {
  for (const int id : nodes[layer].bottoms) Refresh(*blobs[values[id].name]);
  for (const int id : nodes[layer].tops) Refresh(*blobs[values[id].name]);
  for (const auto& parameter : layers[layer]->blobs()) Refresh(*parameter);
}

void SetUpLayers(Graph& graph) {
  constexpr std::size_t kMostTopsLogged = 8;
  for (const Node& node : graph.nodes) {
    const Blobs bottom = graph.BlobsOf(node.bottoms);
    const Blobs top = graph.BlobsOf(node.tops);
    OnBehalfOf(*node.layer, [&] {
      node.layer->LayerSetUp(bottom, top);
      node.layer->Reshape(bottom, top);
    });
    if (node.layer->role().Is<InputRole>()) MarkInputs(node, graph);
    LOG(INFO) << "Setting up " << node.layer->name();
    for (std::size_t i = 0; i < std::min(top.size(), kMostTopsLogged); ++i) {
      LogShape(*top[i], graph.values[node.tops[i]].loss_weight);
    }
    LOG_IF(INFO, top.size() > kMostTopsLogged) << "    and " << top.size() - kMostTopsLogged << " more tops";
  }
  std::size_t bytes = 0;
  for (const Value& value : graph.values) bytes += value.blob->count() * sizeof(float);
  LOG(INFO) << "Memory required for data: " << bytes;
}

void MarkBackward(bool force_backward, Graph& graph) {
  MarkLearning(graph);
  UnmarkUnreached(graph);
  for (Node& node : graph.nodes) {
    auto& slots = LayerBinding(*node.layer).slots();
    if (force_backward) {
      for (int i = 0; i < std::ssize(node.bottoms); ++i) node.propagate_down[i] = node.layer->HasGradient(i);
      for (auto& slot : slots) slot.propagate_down = slot.learnable;
    }
    const bool has_work = std::ranges::any_of(node.propagate_down, std::identity{}) ||
                          std::ranges::any_of(slots, &LayerBinding::ParameterSlot::propagate_down);
    node.needs_backward = (node.needs_backward || force_backward) && has_work;
  }
}

}  // namespace framework
