#include "framework/net/graph/missing_weights.hpp"

#include <algorithm>
#include <set>

#include "framework/core/units.hpp"
#include "framework/io/checksum.hpp"
#include "framework/layers/binding.hpp"

namespace framework {
namespace {

// A definition fixes a layer's values by writing them out, by a bilinear filler, or by a constant that is never
// trained.
bool IsFixedByDefinition(Layer& layer) {
  if (!layer.param().blobs().empty()) return true;
  const auto& slots = LayerBinding(layer).slots();
  const std::optional<caffe::FillerParameter>& first = slots.front().filler;
  if (!first || (first->type() == "constant" && first->value() == 0)) return false;
  const auto& rules = layer.param().include();
  const bool is_test_only = !rules.empty() && std::ranges::all_of(rules, [](const caffe::NetStateRule& rule) {
    return rule.has_phase() && rule.phase() == caffe::TEST;
  });
  for (int i = 0; i < std::ssize(slots); ++i) {
    const std::string type = slots[i].filler ? slots[i].filler->type() : "constant";
    const bool is_frozen = is_test_only || (i < layer.param().param_size() && layer.param().param(i).lr_mult() == 0);
    if (type != "bilinear" && !(type == "constant" && is_frozen)) return false;
  }
  return true;
}

}  // namespace

void MissingWeights::Start(const std::vector<std::shared_ptr<Layer>>& layers) {
  for (const auto& layer : layers) {
    if (!layer->blobs().empty() && !IsFixedByDefinition(*layer)) entries_.push_back({layer.get()});
  }
}

void MissingWeights::NoteLoaded(const std::filesystem::path& file, const WeightsReport& report) {
  const std::set<std::string> left_alone(report.left_alone.begin(), report.left_alone.end());
  std::erase_if(entries_, [&](const Entry& entry) { return !left_alone.contains(entry.layer->name()); });
  NoteValues();
  files_.push_back(file.string());
  if (report.surplus_values > 0) {
    misfit_.emplace(
        Origin(file.string()),
        Text("has ", Plural(report.surplus_values, "value"), " more than the net takes, so it was trained in ",
             "a net with other sizes or classes; use that net, or cut the weights down to this one"));
  } else if (left_alone.empty()) {
    misfit_.reset();
  }
}

void MissingWeights::NoteShared(const Net& source) {
  std::set<std::string> shared;
  for (const auto& layer : source.layers()) {
    if (!layer->blobs().empty()) shared.insert(layer->name());
  }
  std::set<std::string> shared_parameters;  // A layer also gets those that it shares by name with one that is shared.
  std::erase_if(entries_, [&](const Entry& entry) {
    if (!shared.contains(entry.layer->name())) return false;
    for (const caffe::ParamSpec& spec : entry.layer->param().param()) shared_parameters.insert(spec.name());
    return true;
  });
  shared_parameters.erase("");
  std::erase_if(entries_, [&](const Entry& entry) {
    const auto& specs = entry.layer->param().param();
    return !specs.empty() && shared_parameters.contains(specs[0].name());
  });
  NoteValues();
}

void MissingWeights::NoteValues() {
  for (Entry& entry : entries_) {
    if (!entry.checksum) entry.checksum = ChecksumOfValues(entry.layer->blobs());
  }
}

std::vector<const Layer*> MissingWeights::layers() const {
  std::vector<const Layer*> missing;
  for (const auto& [layer, checksum] : entries_) {
    if (!checksum || *checksum == ChecksumOfValues(layer->blobs())) missing.push_back(layer);
  }
  return missing;
}

void MissingWeights::Require(const std::vector<const Layer*>& needed) const {
  if (misfit_) throw Error(*misfit_);
  const std::set<const Layer*> is_needed(needed.begin(), needed.end());
  std::vector<const Layer*> missing = layers();
  std::erase_if(missing, [&](const Layer* layer) { return !is_needed.contains(layer); });
  if (missing.empty()) return;
  if (files_.empty())
    missing.front()->Fail("its parameters are untrained; give the net its weights, as with --weights FILE");
  std::vector<std::string> others;
  for (const Layer* layer : std::span(missing).subspan(1)) others.push_back(layer->name());
  missing.front()->Fail("there are no weights for it in ", Enumerate(files_), others.empty() ? "" : ", nor for ",
                        Enumerate(others), "; use the weights that this net was trained to, or train from these first");
}

}  // namespace framework
