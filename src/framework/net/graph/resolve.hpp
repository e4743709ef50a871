// Resolves a definition for one phase, level and set of stages: which layers take part, and which top each bottom
// reads. No layer is created, so this also works for a net that cannot be built, which `caffe draw` has to show.
#pragma once

#include <optional>
#include <vector>

#include "framework/definition.hpp"
#include "framework/net.hpp"

namespace framework {

// One top of one layer.
struct TopId {
  int layer = 0;  // An index into the resolved layers.
  int top = 0;
};

struct ResolvedLayer {
  int index = 0;  // The layer's position in the definition.
  // For each bottom, the top that it reads. An entry is empty if no earlier layer has a top of that name.
  std::vector<std::optional<TopId>> producers;
  // For each top, the previous top of the same name, if there is one. The layer works in place if it also reads that
  // top, and otherwise the net is invalid.
  std::vector<std::optional<TopId>> overwritten;
};

// Returns the file's `state`, with the phase, level and stages of `options` applied to it.
caffe::NetState StateOf(const caffe::NetParameter& param, const NetOptions& options);

// Returns the layers that their include and exclude rules admit, in file order. Split layers are not inserted.
std::vector<ResolvedLayer> ResolveLayers(const NetDefinition& definition, const caffe::NetState& state);

}  // namespace framework
