// A net: the layers and blobs that a prototxt declares, and the passes over them.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "framework/blob.hpp"
#include "framework/definition.hpp"
#include "framework/device.hpp"
#include "framework/layer.hpp"

namespace framework {

class Net;
struct NetInternals;

// What the planner may do. These can be changed between passes.
struct PlanOptions {
  Precision precision = Precision::kFp32;
  // If this is off, every layer runs by itself, eagerly, on plain fp32 blobs of its own. That is the reference against
  // which every optimisation is tested.
  bool optimize = true;
  // These blobs stay readable after a pass, besides the net's inputs and outputs. If it is unset, all of them do. The
  // others can be fused away, and share memory.
  std::optional<std::vector<std::string>> keep;
  // Promises that there will be no backward pass, so that nothing is saved for one.
  bool forward_only = false;
  // For tests: fuse even where the blobs are too small for that to pay.
  bool fuses_at_any_size = false;
  // For tests: fill shared memory with NaN whenever the plan says that it is dead.
  bool poison_dead_memory = false;
  // For tests: the CPU follows `precision` too, with the formats and kernels that the GPU has. That is slow.
  bool precision_applies_to_cpu = false;
};

struct NetOptions {
  // These replace the phase and level of the file's `state`, and add to its stages.
  std::optional<caffe::Phase> phase;
  std::optional<int> level;
  std::vector<std::string> stages;
  // These replace the shapes that the file gives to its inputs, by the inputs' names.
  std::map<std::string, Shape> input_shapes;

  PlanOptions plan;
  std::optional<std::uint64_t> seed;  // The default is NextRandomSeed().
  // Layers named like one of this net's use its parameters, and skip their fillers.
  const Net* share_parameters_with = nullptr;
};

// What loading a weights file did, by layer name. Only layers that have parameters are listed.
struct WeightsReport {
  std::vector<std::string> loaded;
  std::vector<std::string> left_alone;  // In the net, but not in the file.
  std::vector<std::string> ignored;     // In the file, but not in the net.
  std::int64_t surplus_values = 0;      // In a file without names, the values that are left over at its end.
  // The preprocessing of the data layer that the weights were saved with, if the file records one.
  std::optional<caffe::TransformationParameter> transform;
};

struct SaveOptions {
  // "caffemodel", "hdf5", "darknet" or "params". If it is empty, the extension decides: .h5 or .hdf5, .weights,
  // .params.
  std::string format;
  bool with_diffs = false;
};

// One step of the plan: a layer, several fused into one, or a change of format.
struct StepTime {
  std::string name;
  std::vector<int> layers;  // The declared layers that it covers.
  double forward_ms = 0;
  double backward_ms = 0;
};

// Passes run on CurrentDevice(). One thread at a time may use a net.
class Net {
 public:
  explicit Net(NetDefinition definition, const NetOptions& options = {});
  explicit Net(const std::filesystem::path& prototxt, const NetOptions& options = {});
  Net(const Net&) = delete;
  Net& operator=(const Net&) = delete;
  ~Net();

  // Forward returns the weighted sum of the losses. Backward starts from whatever the tops' diffs hold, which for a
  // loss is its weight, and adds to the parameters' diffs.
  float Forward();
  void Backward();
  // These run the layers from `start` to `end`, both included. Every blob has to be kept.
  float ForwardFromTo(int start, int end);
  void BackwardFromTo(int start, int end);

  // Propagates the inputs' shapes without computing anything. Forward does so by itself.
  void Reshape();
  void ClearParamDiffs();
  // Makes layers such as ConvLSTM forget the passes so far, as is right between two videos.
  void ResetState();

  // Returns the mean time of each step over some forward and backward passes, with a wait after every step.
  std::vector<StepTime> TimeSteps(int iterations);

  // Returns the number of forward passes so far. Random numbers and the position in the data follow from the seed and
  // this count.
  std::int64_t passes() const;
  void Seek(std::int64_t passes);
  std::uint64_t seed() const;
  void Reseed(std::uint64_t seed);  // Leaves the parameters as they are.

  const PlanOptions& plan_options() const;
  void SetPlanOptions(PlanOptions options);
  // For a net without `keep`, before its first pass. It then keeps only the blobs that Demand has named, and gives a
  // newly named one its values by repeating the last pass. Call Demand before reading or writing any other blob than an
  // input or an output. A net that cannot repeat its passes goes on keeping all blobs.
  void KeepOnDemand();
  void Demand(int blob);
  // Logs the mean magnitude of every blob and gradient as it is computed.
  void set_debug_info(bool enabled);

  // Copies parameters from a .caffemodel or an HDF5 file into the layers of the same name. Throws, and changes
  // nothing, if a shape differs or no layer matches. Darknet's .weights have no names, and fill the layers in order.
  WeightsReport LoadWeights(const std::filesystem::path& file);
  // Throws if a layer's parameters are values that nobody gave: they were neither loaded, shared, set by the program
  // nor fixed by the definition. Call it before using the net's results.
  void RequireWeights() const;
  void SaveWeights(const std::filesystem::path& file, const SaveOptions& options = {}) const;
  // From now on, layers named like one of the other net's use its parameters.
  void ShareParametersWith(const Net& other);

  // These describe the declared graph, with Caffe's Split layers. Ids are indices into blobs().
  const std::string& name() const;
  caffe::Phase phase() const;
  const std::vector<std::shared_ptr<Layer>>& layers() const;
  const std::vector<std::shared_ptr<Blob>>& blobs() const;
  const std::vector<std::string>& blob_names() const;
  std::vector<int> bottom_ids(int layer) const;
  std::vector<int> top_ids(int layer) const;
  const std::vector<int>& input_ids() const;
  const std::vector<int>& output_ids() const;  // The outputs are sorted by name.
  float loss_weight(int blob) const;
  bool is_kept(int blob) const;
  // A parameter's owner is the first parameter that uses the same storage. That is itself, unless it is shared by name.
  struct ParameterId {
    int layer = 0;
    int index = 0;
    bool operator==(const ParameterId&) const = default;
  };
  ParameterId parameter_owner(ParameterId parameter) const;

  // These throw if there is no such name, or the blob is not kept.
  Blob& blob(std::string_view name) const;
  Layer& layer(std::string_view name) const;
  Layer* FindLayer(std::string_view name) const;  // Returns null if there is no such layer.

 private:
  friend struct NetInternals;

  std::unique_ptr<NetInternals> internals_;
};

}  // namespace framework
