// The state that the translations of a cfg's sections share: the net so far, and the size of each section's top.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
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

// Returns how many windows fit along an axis. `padding` is the total over both ends.
inline std::int64_t CountWindows(std::int64_t cells, int padding, int size, int stride) {
  return cells + padding < size ? 0 : (cells + padding - size) / stride + 1;
}

// The batch size and input size that [net] gives.
struct Batching {
  explicit Batching(const Section& net);

  int subdivisions;
  int time_steps;
  std::int64_t rows;  // The number of images in one training pass.
  FeatureMap input;

  std::int64_t rows_per_iteration() const { return rows * subdivisions; }
};

struct TranslationOptions {
  // The ranks that train together. As in Darknet, an update by all of them counts as that many iterations.
  int ranks = 1;
  // In TRAIN, [softmax] is to learn from the input "label". That also holds for any cfg with a [cost].
  bool trains_classifier = false;
};

class NetBuilder {
 public:
  NetBuilder(const Cfg& cfg, const TranslationOptions& options);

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
  // Adds a layer that is named like the section, and writes the section's top.
  caffe::LayerParameter& AddFrom(const char* type, const std::vector<std::string>& bottoms);
  // Adds a layer that is named like its top, and returns it. LastTop() then gives that name.
  caffe::LayerParameter& AddHelper(const char* type, std::string_view part, const std::vector<std::string>& bottoms);
  caffe::LayerParameter& AddInPlace(const char* type, std::string_view part);  // It works on LastTop().
  std::string LastTop() const { return net_.layer().rbegin()->top(0); }

  // These add the ParamSpec of a layer's next parameter. Weight decay applies to weights, but not to biases.
  void AddWeights(caffe::LayerParameter& layer);
  void AddBias(caffe::LayerParameter& layer);
  void AddStatistics(caffe::LayerParameter& layer, int count);
  bool uses_global_stats() const { return index_ < last_frozen_; }

  // Runs code that reads keys which only training needs. If it throws, only the TRAIN phase gets that error.
  void ForTraining(const std::function<void()>& read);

  // These concern the losses of a classifier. The blob that gets their gradient lies before a [softmax].
  bool has_targets() const { return has_targets_; }
  void BypassInBackward(const std::string& blob) { bypasses_[index_] = blob; }
  std::string ReceiverOfGradient(const FeatureMap& input) const;
  void SetTargetCount(std::int64_t count);
  std::int64_t target_count() const { return target_count_; }

  void BeginSection();
  void EndSection(FeatureMap top);  // It names the top Name(), unless the section has added no layer to write that.
  bool UsesSeen() const;
  NetDefinition Finish() &&;

 private:
  FeatureMap TopOf(int index);
  void FindSharedSections();
  caffe::ParamSpec& AddParamSpec(caffe::LayerParameter& layer);
  void SetUpdateFields(caffe::ParamSpec& spec) const;

  const Cfg& cfg_;
  Batching batching_;
  int ranks_;
  bool has_targets_;
  int index_ = -1;
  int first_layer_ = 0;  // The index of the current section's first layer.
  int parameters_ = 0;   // The number of that section's parameters so far.
  int last_frozen_ = -1;
  int last_unchanged_ = -1;  // Sections up to this one get no update.
  std::int64_t target_count_ = 0;
  std::map<int, int> owners_;  // For each section that shares parameters, the first one that has them.
  std::map<int, std::string> bypasses_;
  std::vector<int> stops_;  // Each section's `stopbackward`.
  std::vector<FeatureMap> tops_;
  caffe::NetParameter net_;
  std::vector<Origin> origins_;
};

caffe::FillerParameter UniformFor(double inputs);  // Returns Darknet's filler for weights with that many inputs.

// Restricts the layer to one phase with an include rule, and returns the layer.
caffe::LayerParameter& OnlyIn(caffe::Phase phase, caffe::LayerParameter& layer);

}  // namespace framework::darknet
