// The declared graph of a net, in a form where every write has a value of its own.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "framework/io/weights.hpp"
#include "framework/kit/context.hpp"
#include "framework/net.hpp"
#include "framework/net/graph/missing_weights.hpp"
#include "framework/net/graph/parameter_store.hpp"

namespace framework {

inline constexpr int kNone = -1;

// What one top of one layer produces. Split layers see to it that at most one bottom consumes it.
struct Value {
  std::shared_ptr<Blob> blob;  // The last write under a name has the blob that users see.
  int name = kNone;            // An index into Graph::blob_names.
  int producer = kNone;
  bool is_input = false;
  bool first_write = true;
  int next_writer = kNone;  // The layer that works in place on it.
  float loss_weight = 0;

  bool last_write() const { return next_writer == kNone; }
};

// A layer, with the values that it reads and writes.
struct Node {
  std::shared_ptr<Layer> layer;
  std::vector<int> bottoms;
  std::vector<int> tops;
  bool needs_backward = false;
  std::vector<bool> propagate_down;
};

struct Graph {
  std::string name;
  caffe::Phase phase = caffe::TEST;
  std::uint64_t seed = 0;
  std::shared_ptr<LayerContext> context = std::make_shared<LayerContext>();

  std::vector<Node> nodes;
  std::vector<Value> values;
  ParameterStore parameters;
  MissingWeights missing_weights;
  // The preprocessing that the loaded weights record. Saving them again keeps it.
  std::optional<StoredTransform> recorded_transform;

  // The graph as users see it. The indices of `blobs` are the values' names.
  std::vector<std::shared_ptr<Layer>> layers;
  std::vector<std::shared_ptr<Blob>> blobs;
  std::vector<std::string> blob_names;
  std::vector<int> last_writes;
  std::vector<int> inputs;
  std::vector<int> outputs;
  std::map<std::string, int, std::less<>> layer_ids;
  std::map<std::string, int, std::less<>> blob_ids;

  int last_layer() const { return static_cast<int>(nodes.size()) - 1; }
  Blobs BlobsOf(const std::vector<int>& value_ids) const;
  // Brings the arrays that NumPy views look at up to date.
  void RefreshViews() const;
  void RefreshViewsOf(int layer) const;  // This covers its bottoms, tops and parameters.
};

// The stages of building a graph, in order.

// Applies the state's rules, creates the layers, connects them and inserts Split layers.
void Wire(NetDefinition definition, const caffe::NetState& state, Graph& graph);
// Notes in the context what becomes of each data layer's tops.
void FindSourceUses(Graph& graph);

// Derives the layers' seeds from the graph's. Data layers share one, so that they shuffle, skip, crop and mirror alike
// and their items stay paired. Only a layer that repeats another's settings draws by itself, since it would otherwise
// serve the same batches, and its targets follow it.
void AssignSeeds(Graph& graph);

// Sets each layer up, gives every value its shape, and finds the inputs.
void SetUpLayers(Graph& graph);
// Decides which layers run backward, and which gradients they compute.
void MarkBackward(bool force_backward, Graph& graph);

// Calls `work`, and makes an Error that it throws name the layer.
template <class Work>
void OnBehalfOf(const Layer& layer, const Work& work) {
  try {
    work();
  } catch (Error& error) {
    error.BlameLayer(layer.origin(), layer.name(), layer.type());
    throw;
  }
}

}  // namespace framework
