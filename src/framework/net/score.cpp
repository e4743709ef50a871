#include "framework/net/score.hpp"

#include <cstddef>
#include <span>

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

PassResults ResultsOf(const Net& net, float loss) {
  PassResults results{.loss = loss};
  for (const int id : net.output_ids()) {
    const std::span<const float> values = net.blobs()[id]->values();
    results.outputs.emplace_back(values.begin(), values.end());
  }
  return results;
}

void MeanScore::AddOutputs(const Net& net, const PassResults& results, double weight) {
  outputs_.resize(net.output_ids().size());
  for (std::size_t i = 0; i < outputs_.size(); ++i) {
    const int id = net.output_ids()[i];
    const std::vector<float>& values = results.outputs[i];
    Output& output = outputs_[i];
    output.name = net.blob_names()[id];
    output.loss_weight = net.loss_weight(id);
    if (output.elements.size() < values.size()) output.elements.resize(values.size());
    for (std::size_t j = 0; j < values.size(); ++j) output.elements[j].Add(values[j], weight);
  }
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
