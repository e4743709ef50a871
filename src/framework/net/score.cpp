#include "framework/net/score.hpp"

#include <algorithm>
#include <cstddef>
#include <span>

#include "framework/net/internals.hpp"

namespace framework {

std::string ToString(const OutputValue& output) {
  std::string text = Text(output.name, " = ", output.value);
  if (output.loss_weight != 0) {
    text += Text(" (* ", output.loss_weight, " = ", output.loss_weight * output.value, " loss)");
  }
  return text;
}

std::vector<OutputValue> CurrentOutputs(const Net& net) {
  std::vector<OutputValue> outputs;
  for (const int id : net.output_ids()) {
    for (const float value : net.blobs()[id]->values()) {
      outputs.push_back({.name = net.blob_names()[id], .value = value, .loss_weight = net.loss_weight(id)});
    }
  }
  return outputs;
}

std::vector<OutputValue> Abridged(const std::vector<OutputValue>& outputs) {
  constexpr std::ptrdiff_t kMaxLines = 1000;  // That is enough for the accuracy of each of ImageNet's classes.
  std::vector<OutputValue> lines;
  for (auto first = outputs.begin(), end = first; first != outputs.end(); first = end) {
    end = std::find_if(first, outputs.end(), [&](const OutputValue& output) { return output.name != first->name; });
    if (end - first <= kMaxLines) {
      lines.insert(lines.end(), first, end);
      continue;
    }
    RunningMean mean;
    for (const OutputValue& output : std::span(first, end)) mean.Add(output.value, 1);
    lines.push_back({.name = Text(first->name, "_mean_of_", end - first), .value = mean.value()});
  }
  return lines;
}

PassResults ResultsOf(const Net& net, float loss) {
  const Graph& graph = GraphOf(net);
  PassResults results{.loss = loss};
  for (const int id : net.output_ids()) {
    const std::span<const float> values = net.blobs()[id]->values();
    results.outputs.emplace_back(values.begin(), values.end());
    const Value& value = graph.values[graph.last_writes[id]];
    const Node& node = graph.nodes[value.producer];
    const auto top = std::ranges::find(node.tops, graph.last_writes[id]) - node.tops.begin();
    results.counts.push_back(node.layer->CountedItems(static_cast<int>(top)));
  }
  return results;
}

void MeanScore::AddOutputs(const Net& net, const PassResults& results, double weight) {
  outputs_.resize(net.output_ids().size());
  float other_losses = results.loss;
  for (std::size_t i = 0; i < outputs_.size(); ++i) {
    const int id = net.output_ids()[i];
    const std::vector<float>& values = results.outputs[i];
    Output& output = outputs_[i];
    output.name = net.blob_names()[id];
    output.loss_weight = net.loss_weight(id);
    if (output.elements.size() < values.size()) output.elements.resize(values.size());
    output.has_counts = i < results.counts.size() && results.counts[i].size() == values.size();
    for (std::size_t j = 0; j < values.size(); ++j) {
      output.elements[j].Add(values[j], output.has_counts ? results.counts[i][j] : weight);
      if (output.has_counts && output.loss_weight != 0) other_losses -= output.loss_weight * values[j];
    }
  }
  other_losses_.Add(other_losses, weight);
}

float MeanScore::loss() const {
  float loss = other_losses_.value();
  for (const Output& output : outputs_) {
    if (!output.has_counts || output.loss_weight == 0) continue;
    for (const RunningMean& mean : output.elements) loss += output.loss_weight * mean.value();
  }
  return loss;
}

std::vector<OutputValue> MeanScore::Summarize() const {
  std::vector<OutputValue> means;
  for (const Output& output : outputs_) {
    for (const RunningMean& mean : output.elements) {
      means.push_back({.name = output.name, .value = mean.value(), .loss_weight = output.loss_weight});
    }
  }
  return means;
}

}  // namespace framework
