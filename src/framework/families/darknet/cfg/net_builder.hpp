// The state that the translations of a cfg's sections share: the net so far, and the size of each section's top.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "framework/definition.hpp"
#include "framework/families/darknet/cfg/cfg.hpp"
#include "framework/format.hpp"

namespace framework::darknet {

inline constexpr char kData[] = "data";
inline constexpr char kLabel[] = "label";
inline constexpr char kSeen[] = "seen";  // The name of the ImageCounter layer, and of its top.

// A blob, and the size that each of its images has at the cfg's input size.
struct FeatureMap {
  std::string blob;
  std::int64_t channels = 0;
  std::int64_t height = 0;
  std::int64_t width = 0;

  std::string size() const { return Text(channels, " x ", height, " x ", width); }
};

// The batch size and input size that [net] gives.
struct Batching {
  explicit Batching(const Section& net);

  int subdivisions;
  int time_steps;
  std::int64_t rows;  // The number of images in one training pass.
  FeatureMap input;

  std::int64_t rows_per_iteration() const { return rows * subdivisions; }
};

class NetBuilder {
 public:
  explicit NetBuilder(const Cfg& cfg);

  const Cfg& cfg() const { return cfg_; }
  const Batching& batching() const { return batching_; }
  // Returns the section that is being translated, which at first is [net].
  const Section& section() const { return index_ < 0 ? cfg_.net : cfg_.sections[index_]; }
  // Returns the section's name, such as "layer_7", or with a `part`, a name such as "layer_7/scale".
  std::string Name(std::string_view part = "") const;

  // These return the top of the previous section, and the tops of the sections that a key lists.
  FeatureMap Previous() { return TopOf(index_ - 1); }
  std::vector<FeatureMap> Listed(std::string_view key);

  caffe::LayerParameter& Add(const char* type, const std::string& name, const std::vector<std::string>& bottoms,
                             const std::vector<std::string>& tops);
  caffe::LayerParameter& AddInPlace(const char* type, std::string_view part);
  // These add the ParamSpec of a layer's next parameter. Weight decay applies to weights, but not to biases.
  void AddWeights(caffe::LayerParameter& layer) const { AddParamSpec(layer, 1); }
  void AddBias(caffe::LayerParameter& layer) const { AddParamSpec(layer, 0); }
  bool uses_global_stats() const { return index_ < last_frozen_; }

  void BeginSection() { ++index_; }
  void EndSection(FeatureMap top);  // It ignores `top.blob`, and uses Name() instead.
  bool UsesSeen() const;
  NetDefinition Finish() &&;

 private:
  FeatureMap TopOf(int index);
  void AddParamSpec(caffe::LayerParameter& layer, float decay_mult) const;

  const Cfg& cfg_;
  Batching batching_;
  int index_ = -1;
  int last_frozen_ = -1;
  std::vector<int> stops_;  // Each section's `stopbackward`.
  std::vector<FeatureMap> tops_;
  caffe::NetParameter net_;
  std::vector<Origin> origins_;
};

// Restricts the layer to one phase with an include rule, and returns the layer.
caffe::LayerParameter& OnlyIn(caffe::Phase phase, caffe::LayerParameter& layer);

}  // namespace framework::darknet
