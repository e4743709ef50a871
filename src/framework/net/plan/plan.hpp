// How a graph is run on one device: its steps, and the format and storage of each value.
#pragma once

#include <memory>
#include <vector>

#include "framework/net/graph/graph.hpp"
#include "framework/net/plan/arena.hpp"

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

// A declared layer, a change of format, or several layers fused.
struct Step : Node {
  Traits traits;
  int declared = kNone;     // The declared layer that it is, or for which it converts; of fused ones, the last.
  bool converts = false;    // It is a change of format.
  std::vector<Step> parts;  // Of a fused step: the same work, layer by layer.
  bool tops_alias = false;  // All its tops hold the same elements.
  bool packs_tops = false;  // Its tops lie side by side, and are packed again whenever they grow.
  std::vector<Buffer*> dead_after_forward;  // Buffers whose memory others may use from then on.
  std::vector<Buffer*> dead_after_backward;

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
  std::vector<PlannedValue> values;  // The graph's, then those that passes have added.
  std::vector<Step> steps;
  Arena arena;  // Its time counts the steps forward, and goes on through the same steps backward.

  // The step that reads each value, or kNone.
  std::vector<int> Consumers() const;
};

// Plans the graph and gives its blobs their storage.
Plan MakePlan(const Graph& graph, Device device, const PlanOptions& options);
// Undoes the sharing, so that another plan can be made. Blobs that were kept keep their values.
void Release(const Plan& plan);

// The passes, in order. Each has a file in passes/.

// Lets a MILFrameLoss read its roles' scores from the bottom of the Slice that would cut them up.
void FuseSlices(Plan& plan);
// Chooses each value's type and layout, and inserts the conversions that this calls for.
void ChooseFormats(Plan& plan);
// Replaces Convolution and the ReLU after it with one step; in inference, the BatchNorm, Scale and Eltwise between too.
void FuseConvolutions(Plan& plan);
// Replaces BatchNorm and the Scale, Eltwise, ReLU and Split after it with one step.
void FuseBatchNorms(Plan& plan);
// Lets values use one buffer: the tops of a Split, and what a layer can safely overwrite in place.
void AliasValues(Plan& plan);
// Marks the steps with so many tops that these should share one allocation, which PackSideBySide then gives them.
void MarkManyTops(Plan& plan);
void PackSideBySide(const Blobs& blobs);
// Lets buffers that are never alive together use the same memory.
void ShareMemory(Plan& plan);

}  // namespace framework
