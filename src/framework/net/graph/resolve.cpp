#include "framework/net/graph/resolve.hpp"

#include <algorithm>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>

namespace framework {
namespace {

bool Matches(const caffe::NetStateRule& rule, const caffe::NetState& state) {
  const auto staged = [&](const std::string& stage) {
    return std::ranges::find(state.stage(), stage) != state.stage().end();
  };
  return (!rule.has_phase() || rule.phase() == state.phase()) &&
         (!rule.has_min_level() || state.level() >= rule.min_level()) &&
         (!rule.has_max_level() || state.level() <= rule.max_level()) && std::ranges::all_of(rule.stage(), staged) &&
         std::ranges::none_of(rule.not_stage(), staged);
}

bool IsIncluded(const caffe::LayerParameter& param, const Origin& origin, const caffe::NetState& state) {
  if (!param.include().empty() && !param.exclude().empty()) {
    Error error("it has both include and exclude rules; keep one kind");
    error.BlameLayer(origin, param.name(), param.type());
    throw Error(error);
  }
  const auto matches = [&](const caffe::NetStateRule& rule) { return Matches(rule, state); };
  return param.include().empty() ? std::ranges::none_of(param.exclude(), matches)
                                 : std::ranges::any_of(param.include(), matches);
}

}  // namespace

caffe::NetState StateOf(const caffe::NetParameter& param, const NetOptions& options) {
  caffe::NetState state = param.state();
  if (options.phase) state.set_phase(*options.phase);
  if (options.level) state.set_level(*options.level);
  for (const std::string& stage : options.stages) state.add_stage(stage);
  return state;
}

std::vector<ResolvedLayer> ResolveLayers(const NetDefinition& definition, const caffe::NetState& state) {
  std::vector<ResolvedLayer> layers;
  std::unordered_map<std::string_view, std::optional<TopId>> last_writes;
  for (int index = 0; index < definition.param.layer_size(); ++index) {
    const caffe::LayerParameter& param = definition.param.layer(index);
    if (!IsIncluded(param, definition.origin.Field("layer", index), state)) continue;
    ResolvedLayer layer{.index = index};
    for (const std::string& bottom : param.bottom()) layer.producers.push_back(last_writes[bottom]);
    for (int i = 0; i < param.top_size(); ++i) {
      const TopId top{.layer = static_cast<int>(layers.size()), .top = i};
      layer.overwritten.push_back(std::exchange(last_writes[param.top(i)], top));
    }
    layers.push_back(std::move(layer));
  }
  return layers;
}

}  // namespace framework
