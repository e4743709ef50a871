// What the translations of a cfg's sections share: the net so far, and the size of each section's top.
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
inline constexpr char kSeen[] = "seen";  // The ImageCounter, and its top.

// A blob, and the size that each of its images has at the cfg's input size.
struct Features {
  std::string blob;
  std::int64_t channels = 0;
  std::int64_t height = 0;
  std::int64_t width = 0;

  std::string size() const { return Text(channels, " x ", height, " x ", width); }
};

// What [net] says of the input.
struct Batching {
  explicit Batching(const Section& net);

  int subdivisions;
  int time_steps;
  std::int64_t rows;  // In a training pass.
  Features input;

  std::int64_t rows_per_iteration() const { return rows * subdivisions; }
};

class NetBuilder {
 public:
  explicit NetBuilder(const Cfg& cfg);

  const Cfg& cfg() const { return cfg_; }
  const Batching& batching() const { return batching_; }
  // The section that is being translated: [net] at first.
  const Section& section() const { return index_ < 0 ? cfg_.net : cfg_.sections[index_]; }
  // "layer_7", or with a part "layer_7/scale".
  std::string Name(std::string_view part = "") const;

  // The top of the section before, and those of the sections that a key lists.
  Features Previous() { return TopOf(index_ - 1); }
  std::vector<Features> Listed(std::string_view key);

  caffe::LayerParameter& Add(const char* type, const std::string& name, const std::vector<std::string>& bottoms,
                             const std::vector<std::string>& tops);
  caffe::LayerParameter& AddInPlace(const char* type, std::string_view part);
  // Says how a layer's next parameter learns. Only kernels and matrices decay.
  void AddWeights(caffe::LayerParameter& layer) const { AddParamSpec(layer, 1); }
  void AddBias(caffe::LayerParameter& layer) const { AddParamSpec(layer, 0); }
  bool normalizes_as_in_test() const { return index_ < last_frozen_; }

  void BeginSection() { ++index_; }
  void EndSection(Features top);  // Its blob is Name(), whatever `top` says.
  bool UsesSeen() const;
  NetDefinition Finish() &&;

 private:
  Features TopOf(int index);
  void AddParamSpec(caffe::LayerParameter& layer, float decay_mult) const;

  const Cfg& cfg_;
  Batching batching_;
  int index_ = -1;
  int last_frozen_ = -1;
  std::vector<int> stops_;  // Each section's `stopbackward`.
  std::vector<Features> tops_;
  caffe::NetParameter net_;
  std::vector<Origin> origins_;
};

// Adds an include rule.
caffe::LayerParameter& OnlyIn(caffe::Phase phase, caffe::LayerParameter& layer);

}  // namespace framework::darknet
