#include "framework/families/situation/situation_score.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <span>

#include "framework/net/internals.hpp"

namespace framework::situation {
namespace {

bool HoldsOutcomes(const Net& net, int output) {
  const Graph& graph = GraphOf(net);
  return graph.nodes[graph.values[graph.last_writes[output]].producer].layer->type() == "SituationEvaluate";
}

struct Measure {
  const char* name;
  float ImageOutcome::* has_verb;  // It is null if the true verb is given.
  void (*add)(const ImageOutcome& image, float has_verb, RunningMean& mean);
};

void AddVerb(const ImageOutcome& /*image*/, float has_verb, RunningMean& mean) { mean.Add(has_verb, 1); }
void AddValue(const ImageOutcome& image, float has_verb, RunningMean& mean) {
  if (image.roles > 0) mean.Add(has_verb * static_cast<double>(image.right_roles) / image.roles, image.roles);
}
void AddValueAll(const ImageOutcome& image, float has_verb, RunningMean& mean) {
  mean.Add(image.right_roles == image.roles ? has_verb : 0, 1);
}

constexpr std::array<Measure, 8> kMeasures{{{"top1-verb", &ImageOutcome::is_top1, AddVerb},
                                            {"top1-value", &ImageOutcome::is_top1, AddValue},
                                            {"top1-value-all", &ImageOutcome::is_top1, AddValueAll},
                                            {"top5-verb", &ImageOutcome::is_top5, AddVerb},
                                            {"top5-value", &ImageOutcome::is_top5, AddValue},
                                            {"top5-value-all", &ImageOutcome::is_top5, AddValueAll},
                                            {"gold-value", nullptr, AddValue},
                                            {"gold-value-all", nullptr, AddValueAll}}};

float MeanOverVerbs(const Measure& measure, std::span<const ImageOutcome> images) {
  std::map<float, RunningMean> by_verb;
  for (const ImageOutcome& image : images) {
    measure.add(image, measure.has_verb != nullptr ? image.*measure.has_verb : 1, by_verb[image.verb]);
  }
  RunningMean mean;
  for (const auto& [verb, own] : by_verb) mean.Add(own.value(), own.empty() ? 0 : 1);
  return mean.value();
}

void AppendMeasures(const std::string& prefix, std::span<const ImageOutcome> images, std::vector<OutputValue>& lines) {
  if (images.empty()) return;
  RunningMean mean;
  for (const Measure& measure : kMeasures) {
    lines.push_back({.name = prefix + measure.name, .value = MeanOverVerbs(measure, images)});
    mean.Add(lines.back().value, 1);
  }
  lines.push_back({.name = prefix + "mean", .value = mean.value()});
}

}  // namespace

bool SituationScore::Suits(const Net& net) {
  return std::ranges::any_of(net.output_ids(), [&](int output) { return HoldsOutcomes(net, output); });
}

void SituationScore::AddOutputs(const Net& net, const PassResults& results, double weight) {
  PassResults others = results;
  for (std::size_t i = 0; i < results.outputs.size(); ++i) {
    if (!HoldsOutcomes(net, net.output_ids()[i])) continue;
    std::vector<ImageOutcome>& images = outcomes_[net.blob_names()[net.output_ids()[i]]];
    const std::vector<float>& rows = results.outputs[i];
    for (std::size_t at = 0; at < rows.size(); at += kOutcomeColumns) {
      std::memcpy(&images.emplace_back(), &rows[at], sizeof(ImageOutcome));
    }
    others.outputs[i].clear();
  }
  means_.Add(net, others, weight);
}

std::vector<OutputValue> SituationScore::Summarize() const {
  std::vector<OutputValue> lines = means_.Summarize();
  for (auto [output, images] : outcomes_) {
    const std::string prefix = outcomes_.size() > 1 ? output + '/' : "";
    AppendMeasures(prefix, images, lines);
    std::erase_if(images, [](const ImageOutcome& image) { return image.is_rare == 0; });
    AppendMeasures(prefix + "rare-", images, lines);
  }
  return lines;
}

}  // namespace framework::situation
