#include "framework/families/darknet/cfg/net_builder.hpp"

#include <algorithm>
#include <filesystem>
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

NetBuilder::NetBuilder(const Cfg& cfg) : cfg_(cfg), batching_(cfg.net) {
  for (const Section& section : cfg.sections) {
    stops_.push_back(section.Integer("stopbackward", 0, 0));
    if (stops_.back() == 1) last_frozen_ = static_cast<int>(stops_.size()) - 1;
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
// including a gradient that would bypass it through a route or shortcut.
FeatureMap NetBuilder::TopOf(int index) {
  if (index < 0) return batching_.input;
  FeatureMap top = tops_[index];
  const int iterations = *std::max_element(stops_.begin() + index, stops_.begin() + index_);
  if (iterations <= 1) return top;
  const std::string held = Name(Text("held_", net_.layer_size()));
  OnlyIn(caffe::TRAIN, Add("StopGradient", held, {top.blob, kSeen}, {held}))
      .mutable_stop_gradient_param()
      ->set_until(static_cast<std::uint64_t>(iterations) * batching_.rows_per_iteration());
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

caffe::LayerParameter& NetBuilder::AddInPlace(const char* type, std::string_view part) {
  return Add(type, Name(part), {Name()}, {Name()});
}

void NetBuilder::AddParamSpec(caffe::LayerParameter& layer, float decay_mult) const {
  caffe::ParamSpec& spec = *layer.add_param();
  spec.set_lr_mult(index_ <= last_frozen_ ? 0 : section().Number("learning_rate", 1));
  spec.set_decay_mult(decay_mult);
}

void NetBuilder::EndSection(FeatureMap top) {
  section().Has("learning_rate");  // Mark the key as read, since any section may have it.
  if (top.height < 1 || top.width < 1) {
    throw Error(section().origin(), Text('[', section().name(), "] is left with no cells, since its input is only ",
                                         Previous().size(), "; raise width and height in [net]"));
  }
  if (std::max({top.channels, top.height, top.width}) > Section::kMaxSize ||
      top.height * top.width > kMaxCount / top.channels) {
    throw Error(section().origin(), Text('[', section().name(), "] gives ", top.size(), " values, which is too many"));
  }
  top.blob = Name();
  tops_.push_back(std::move(top));
}

bool NetBuilder::UsesSeen() const {
  return std::ranges::any_of(cfg_.sections, [](const Section& section) { return section.name() == "region"; }) ||
         std::ranges::max(stops_) > 1;
}

NetDefinition NetBuilder::Finish() && {
  NetDefinition definition{std::move(net_), cfg_.net.origin().AtLine(0)};
  definition.param.set_name(std::filesystem::path(definition.origin.file()).stem());
  definition.origin.SetEntries("layer", std::move(origins_));
  return definition;
}

caffe::LayerParameter& OnlyIn(caffe::Phase phase, caffe::LayerParameter& layer) {
  layer.add_include()->set_phase(phase);
  return layer;
}

}  // namespace framework::darknet
