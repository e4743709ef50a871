#include "framework/families/darknet/cfg/net_builder.hpp"

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <limits>
#include <utility>

#include "framework/shape.hpp"

namespace framework::darknet {

Batching::Batching(const Section& net)
    : subdivisions(net.Integer("subdivisions", 1, 1)),
      time_steps(net.Integer("time_steps", 1, 1)),
      // Files that were set up for inference often have batch=1 above a subdivisions that was left as it was.
      rows(std::int64_t{std::max(net.Integer("batch", 1, 1) / subdivisions, 1)} * time_steps),
      input{kData, net.Integer("channels", std::nullopt, 1), net.Integer("height", std::nullopt, 1),
            net.Integer("width", std::nullopt, 1)} {
  if (rows > Section::kMaxSize) net.Fail("time_steps", Text(" makes ", rows, " rows in a pass, which is too many"));
}

NetBuilder::NetBuilder(const Cfg& cfg, const TranslationOptions& options)
    : cfg_(cfg),
      batching_(cfg.net),
      ranks_(options.ranks),
      has_targets_(cfg.LastHead() == nullptr && (options.trains_classifier || cfg.Has("cost"))) {
  for (const Section& section : cfg.sections) {
    const int index = static_cast<int>(stops_.size());
    stops_.push_back(section.Integer("stopbackward", 0, 0));
    if (stops_.back() == 1) last_frozen_ = index;
    if (stops_.back() == 1 || section.Flag("train_only_bn")) last_unchanged_ = index;
  }
  FindSharedSections();
}

void NetBuilder::FindSharedSections() {
  const auto normalizes = [](const Section& section) { return section.Flag("batch_normalize") || section.Flag("cbn"); };
  for (int index = 0; index < std::ssize(cfg_.sections); ++index) {
    const Section& section = cfg_.sections[index];
    if (section.name() != "convolutional" || !section.Has("share_index")) continue;
    const int number = section.Integer("share_index", std::nullopt, -index, index - 1);
    const int other = number < 0 ? index + number : number;
    if (cfg_.sections[other].name() != section.name() || normalizes(cfg_.sections[other]) != normalizes(section)) {
      section.Fail("share_index", " has to name a [convolutional] with the same batch_normalize");
    }
    const int owner = owners_.try_emplace(other, other).first->second;
    owners_[index] = owner;
  }
}

std::string NetBuilder::Name(std::string_view part) const {
  return Text("layer_", index_, part.empty() ? "" : "/", part);
}

std::vector<FeatureMap> NetBuilder::Listed(std::string_view key) {
  std::vector<FeatureMap> listed;
  for (const int number : section().Integers(key)) {
    const int index = number < 0 ? index_ + number : number;
    if (index < 0 || index >= index_) {
      section().Fail(key, Text(" names section ", index, ", but this is section ", index_,
                               "; name earlier ones, counting from 0 after [net]"));
    }
    listed.push_back(TopOf(index));
  }
  if (listed.empty()) section().Fail(key, " is missing; list the sections to read");
  return listed;
}

// For its first n iterations, a section with stopbackward=n stops every gradient into itself and earlier sections,
// including a gradient that would bypass it through a route or shortcut. One with onlyforward never passes any on.
FeatureMap NetBuilder::TopOf(int index) {
  FeatureMap top = index < 0 ? batching_.input : tops_[index];
  const int iterations = index < 0 ? 0 : *std::max_element(stops_.begin() + index, stops_.begin() + index_);
  const bool is_blocked = section().Flag("onlyforward");
  if (iterations <= 1 && !is_blocked) return top;
  const std::string held = Name(Text("held_", net_.layer_size()));
  OnlyIn(caffe::TRAIN, Add("StopGradient", held, {top.blob, kSeen}, {held}))
      .mutable_stop_gradient_param()
      ->set_until(is_blocked ? std::numeric_limits<std::uint64_t>::max()
                             : static_cast<std::uint64_t>(iterations) * batching_.rows_per_iteration());
  OnlyIn(caffe::TEST, Add("Split", held, {top.blob}, {held}));
  top.blob = held;
  return top;
}

caffe::LayerParameter& NetBuilder::Add(const char* type, const std::string& name,
                                       const std::vector<std::string>& bottoms, const std::vector<std::string>& tops) {
  caffe::LayerParameter& layer = *net_.add_layer();
  layer.set_name(name);
  layer.set_type(type);
  layer.mutable_bottom()->Add(bottoms.begin(), bottoms.end());
  layer.mutable_top()->Add(tops.begin(), tops.end());
  origins_.push_back(section().origin());
  return layer;
}

caffe::LayerParameter& NetBuilder::AddFrom(const char* type, const std::vector<std::string>& bottoms) {
  return Add(type, Name(), bottoms, {Name()});
}

caffe::LayerParameter& NetBuilder::AddHelper(const char* type, std::string_view part,
                                             const std::vector<std::string>& bottoms) {
  return Add(type, Name(part), bottoms, {Name(part)});
}

caffe::LayerParameter& NetBuilder::AddInPlace(const char* type, std::string_view part) {
  return Add(type, Name(part), {LastTop()}, {LastTop()});
}

caffe::ParamSpec& NetBuilder::AddParamSpec(caffe::LayerParameter& layer) {
  if (parameters_ == 0) {
    if (section().Flag("dontload")) layer.mutable_darknet_storage()->set_dontload(true);
    if (section().Flag("dontloadscales")) layer.mutable_darknet_storage()->set_dontloadscales(true);
  }
  caffe::ParamSpec& spec = *layer.add_param();
  if (owners_.contains(index_)) spec.set_name(Text("layer_", owners_.at(index_), '/', parameters_));
  ++parameters_;
  return spec;
}

// Shared parameters follow the keys of their owner.
void NetBuilder::SetUpdateFields(caffe::ParamSpec& spec) const {
  const int owner = owners_.contains(index_) ? owners_.at(index_) : index_;
  const Section& keys = cfg_.sections[owner];
  spec.set_lr_mult(owner <= last_unchanged_ || keys.Flag("onlyforward") ? 0 : keys.Number("learning_rate", 1));
  // Darknet counts iterations from 1.
  const auto waits = static_cast<std::int64_t>(keys.Integer("burnin_update", 0, 0));
  const std::int64_t skipped = std::max<std::int64_t>(keys.Integer("dont_update", 0, 0),
                                                      waits > 0 ? waits * cfg_.net.Integer("burn_in", 0, 0) - 1 : 0);
  if (skipped > 0) spec.set_first_update(skipped / ranks_);
}

void NetBuilder::AddWeights(caffe::LayerParameter& layer) {
  caffe::ParamSpec& spec = AddParamSpec(layer);
  SetUpdateFields(spec);
  spec.set_decay_mult(1);
}

// Darknet's Adam decays everything that it updates.
void NetBuilder::AddBias(caffe::LayerParameter& layer) {
  caffe::ParamSpec& spec = AddParamSpec(layer);
  SetUpdateFields(spec);
  spec.set_decay_mult(cfg_.net.Flag("adam") ? 1 : 0);
}

void NetBuilder::AddStatistics(caffe::LayerParameter& layer, int count) {
  for (int i = 0; i < count && owners_.contains(index_); ++i) AddParamSpec(layer).set_lr_mult(0);
}

void NetBuilder::ForTraining(const std::function<void()>& read) {
  try {
    read();
  } catch (const Error& error) {
    OnlyIn(caffe::TRAIN, Add("Untrainable", Name(Text("untrainable_", net_.layer_size())), {}, {}))
        .mutable_untrainable_param()
        ->set_reason(error.message());
    origins_.back() = section().origin().AtLine(error.line());
  }
}

std::string NetBuilder::ReceiverOfGradient(const FeatureMap& input) const {
  return bypasses_.contains(index_ - 1) ? bypasses_.at(index_ - 1) : input.blob;
}

void NetBuilder::SetTargetCount(std::int64_t count) {
  if (target_count_ != 0 && target_count_ != count) {
    throw Error(section().origin(),
                Text('[', section().name(), "] has ", count, " values, but an earlier loss has ", target_count_));
  }
  target_count_ = count;
}

void NetBuilder::BeginSection() {
  ++index_;
  first_layer_ = net_.layer_size();
  parameters_ = 0;
}

void NetBuilder::EndSection(FeatureMap top) {
  // Mark these keys as read, since any section may have them.
  for (const char* key : {"learning_rate", "onlyforward", "dont_update", "burnin_update", "dontload", "dontloadscales"})
    section().Has(key);
  if (top.height < 1 || top.width < 1) {
    throw Error(section().origin(), Text('[', section().name(), "] is left with no cells, since its input is only ",
                                         Previous().size(), "; raise width and height in [net]"));
  }
  if (std::max({top.channels, top.height, top.width}) > Section::kMaxSize ||
      top.height * top.width > kMaxCount / top.channels) {
    throw Error(section().origin(), Text('[', section().name(), "] gives ", top.size(), " values, which is too many"));
  }
  const auto writes_top = [name = Name()](const caffe::LayerParameter& layer) {
    return std::ranges::count(layer.top(), name) > 0;
  };
  if (std::any_of(net_.layer().begin() + first_layer_, net_.layer().end(), writes_top)) top.blob = Name();
  tops_.push_back(std::move(top));
}

bool NetBuilder::UsesSeen() const {
  return std::ranges::any_of(
      net_.layer(), [](const caffe::LayerParameter& layer) { return std::ranges::count(layer.bottom(), kSeen) > 0; });
}

NetDefinition NetBuilder::Finish() && {
  NetDefinition definition{std::move(net_), cfg_.net.origin().AtLine(0)};
  definition.param.set_name(std::filesystem::path(definition.origin.file()).stem());
  definition.origin.SetEntries("layer", std::move(origins_));
  return definition;
}

caffe::FillerParameter UniformFor(double inputs) {
  caffe::FillerParameter filler;
  filler.set_type("uniform");
  filler.set_max(static_cast<float>(std::sqrt(2 / inputs)));
  filler.set_min(-filler.max());
  return filler;
}

caffe::LayerParameter& OnlyIn(caffe::Phase phase, caffe::LayerParameter& layer) {
  layer.add_include()->set_phase(phase);
  return layer;
}

}  // namespace framework::darknet
