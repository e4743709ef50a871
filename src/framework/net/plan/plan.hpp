// How a graph is run on one device: its steps, and the format and storage of each value.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "framework/core/buffer.hpp"
#include "framework/net/graph/graph.hpp"
#include "framework/net/plan/arena.hpp"
#include "framework/net/plan/operation.hpp"

namespace framework {

struct PlannedValue : Value {
  Format format;
  bool kept = false;  // Its name stays readable.
  // The values whose buffers this one uses: its own index, unless it is an alias.
  int data_owner = kNone;
  int diff_owner = kNone;

  // Users see a name's last data, and the diff of its first write, as if every write had been in place.
  bool data_is_visible() const { return kept && last_write(); }
  bool diff_is_visible() const { return kept && (first_write || last_write()); }
};

// Its `layer` is the one that errors name: the first of those that it fuses, or the one for which it converts.
struct Step : Node {
  std::shared_ptr<Operation> operation;
  Traits traits;
  int declared = kNone;     // The index of the declared layer. In a fused step it is that of the last layer.
  bool converts = false;    // It is a change of format.
  std::vector<Step> parts;  // In a fused step, these do the same work layer by layer.
  std::vector<int> saved;   // Values besides its tops that it writes, and that its backward pass reads.
  bool tops_alias = false;  // All its tops hold the same elements.
  bool packs_tops = false;  // Its tops lie side by side, and are packed again whenever they grow.

  std::vector<Buffer*> dead_after_forward;  // Buffers whose memory others may use from then on.
  std::vector<Buffer*> dead_after_backward;

  // Returns a step for each declared layer whose work this one does.
  std::span<const Step> declared_steps() const {
    return parts.empty() ? std::span(this, converts ? 0 : 1) : std::span(parts);
  }

  bool ReadsBottomInBackward(int index) const {
    return needs_backward && index < traits.backward_bottoms &&
           (traits.backward_reads == Reads::kBottom || traits.backward_reads == Reads::kBoth);
  }
  bool ReadsTopInBackward() const {
    return needs_backward && (traits.backward_reads == Reads::kTop || traits.backward_reads == Reads::kBoth);
  }
};

struct Plan {
  Device device = Device::kCpu;
  PlanOptions options;
  LayerContext* context = nullptr;
  std::vector<PlannedValue> values;  // The graph's values come first, and then those that passes have added.
  std::vector<Step> steps;
  Arena arena;  // Its time counts the steps forward, and goes on through the same steps backward.

  // Returns the step that reads each value, or kNone.
  std::vector<int> Consumers() const;
  Blobs BlobsOf(const std::vector<int>& value_ids) const;
};

// Says for each of the graph's names whether it stays readable after a pass.
std::vector<bool> KeptNames(const Graph& graph, const PlanOptions& options);

// Plans the graph and gives its blobs their storage.
Plan MakePlan(const Graph& graph, Device device, const PlanOptions& options);
// Undoes the sharing, so that another plan can be made. Blobs that were kept keep their values.
void Release(const Plan& plan);

}  // namespace framework
