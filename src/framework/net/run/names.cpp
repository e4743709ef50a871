#include "framework/net/run/names.hpp"

#include "framework/compute/copy.hpp"

namespace framework {
namespace {

// Calls visit(value, the blob that users see) for each earlier write under a kept name that is alive in the range.
template <class Visit>
void ForEachHiddenValue(const Graph& graph, const PlanRunner& runner, int first, int last, const Visit& visit) {
  for (const int id : runner.index().HiddenValuesIn(first, last)) {
    const PlannedValue& value = runner.plan().values[id];
    visit(value, *graph.blobs[value.name]);
  }
}

}  // namespace

void LoadNamedShapes(const Graph& graph) {
  for (const Value& value : graph.values) {
    if (!value.last_write() && value.is_input) value.blob->ReshapeLike(*graph.blobs[value.name]);
  }
}

void LoadNamedData(const Graph& graph, const PlanRunner& runner, int first, int last) {
  ForEachHiddenValue(graph, runner, first, last, [&](const PlannedValue& value, const Blob& named) {
    const bool is_input = value.producer <= last && value.is_input;
    if ((value.producer >= first && !is_input) || value.next_writer < first) return;
    value.blob->ReshapeLike(named);
    CopyData(runner.plan().device, named, *value.blob);
  });
}

void StoreNamedData(const Graph& graph, const PlanRunner& runner, int first, int last) {
  ForEachHiddenValue(graph, runner, first, last, [&](const PlannedValue& value, Blob& named) {
    if (value.producer < first || value.producer > last || value.next_writer <= last) return;
    named.ReshapeLike(*value.blob);
    CopyData(runner.plan().device, *value.blob, named);
  });
}

void LoadNamedDiffs(const Graph& graph, const PlanRunner& runner, int last) {
  ForEachHiddenValue(graph, runner, last, last, [&](const PlannedValue& value, const Blob& named) {
    if (value.producer <= last && last < value.next_writer && named.shape() == value.blob->shape()) {
      CopyDiff(runner.plan().device, named, *value.blob);
    }
  });
}

void StoreNamedDiffs(const Graph& graph, const PlanRunner& runner, int first, int last) {
  ForEachHiddenValue(graph, runner, first, last, [&](const PlannedValue& value, Blob& named) {
    const bool is_earliest = value.first_write || value.producer < first;
    const bool was_computed =
        first <= value.next_writer && value.next_writer <= last && graph.nodes[value.next_writer].needs_backward;
    const bool holds_weight = graph.values[graph.last_writes[value.name]].loss_weight != 0;
    if (is_earliest && was_computed && !holds_weight && named.shape() == value.blob->shape()) {
      CopyDiff(runner.plan().device, *value.blob, named);
    }
  });
}

}  // namespace framework
