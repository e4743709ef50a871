#include "framework/net/plan/plan.hpp"

#include <algorithm>
#include <utility>

#include "framework/core/buffer.hpp"
#include "framework/net/plan/passes.hpp"

namespace framework {
namespace {

class RunLayer final : public Operation {
 public:
  explicit RunLayer(Layer& layer) : layer_(layer) {}

  Traits traits() const override { return layer_.traits(); }
  Footprint footprint(const Blobs& bottom, const Blobs& top) const override { return layer_.footprint(bottom, top); }
  void Reshape(const Blobs& bottom, const Blobs& top) override { layer_.Reshape(bottom, top); }

  void Forward(Device device, const Blobs& bottom, const Blobs& top) override {
    device == Device::kGpu ? layer_.Forward_gpu(bottom, top) : layer_.Forward_cpu(bottom, top);
  }
  void Backward(Device device, const Blobs& top, const std::vector<bool>& propagate_down,
                const Blobs& bottom) override {
    device == Device::kGpu ? layer_.Backward_gpu(top, propagate_down, bottom)
                           : layer_.Backward_cpu(top, propagate_down, bottom);
  }

 private:
  Layer& layer_;
};

void CopyValues(Device device, Buffer& from, Buffer& to) {
  to.Resize(from.extent());
  if (!from.untouched()) std::copy_n(from.ReadPlain(), from.count(), to.OverwritePlain());
  to.SetFormat(device, from.format(device));
}

// Gives an alias storage of its own again, with a copy of the values.
void Unshare(Device device, bool data, bool diff, Blob& blob) {
  Blob fresh;
  fresh.ReshapeLike(blob);
  if (data) {
    CopyValues(device, *blob.data_buffer(), *fresh.data_buffer());
    blob.ShareData(fresh);
  }
  if (diff) {
    CopyValues(device, *blob.diff_buffer(), *fresh.diff_buffer());
    blob.ShareDiff(fresh);
  }
}

}  // namespace

std::vector<int> Plan::Consumers() const {
  std::vector<int> consumers(values.size(), kNone);
  for (int i = 0; i < std::ssize(steps); ++i) {
    for (const int bottom : steps[i].bottoms) consumers[bottom] = i;
  }
  return consumers;
}

Blobs Plan::BlobsOf(const std::vector<int>& value_ids) const {
  Blobs blobs;
  blobs.reserve(value_ids.size());
  for (const int id : value_ids) blobs.push_back(values[id].blob.get());
  return blobs;
}

std::vector<bool> KeptNames(const Graph& graph, const PlanOptions& options) {
  std::vector<bool> kept(graph.blobs.size(), !options.keep);
  if (!options.keep) return kept;
  for (const int name : graph.inputs) kept[name] = true;
  for (const int name : graph.outputs) kept[name] = true;
  for (const std::string& name : *options.keep) {
    const auto found = graph.blob_ids.find(name);
    if (found == graph.blob_ids.end())
      throw Error(Text("there is no blob \"", name, "\" to keep", DidYouMean(name, graph.blob_names)));
    kept[found->second] = true;
  }
  return kept;
}

Plan MakePlan(const Graph& graph, Device device, const PlanOptions& options) {
  Plan plan{.device = device, .options = options, .context = graph.context.get()};
  if (device == Device::kCpu && !options.precision_applies_to_cpu) plan.options.precision = Precision::kFp32;
  graph.context->set_plan(device, plan.options.precision);

  const std::vector<bool> kept = KeptNames(graph, options);
  for (const Value& value : graph.values) {
    const int id = static_cast<int>(plan.values.size());
    plan.values.push_back({value, Format{}, kept[value.name], id, id});
  }
  for (int i = 0; i < std::ssize(graph.nodes); ++i) {
    Layer& layer = *graph.nodes[i].layer;
    Step& step = plan.steps.emplace_back(graph.nodes[i], std::make_shared<RunLayer>(layer), layer.traits(), i);
    if (!options.forward_only) continue;
    step.needs_backward = false;
    step.propagate_down.assign(step.bottoms.size(), false);
  }

  if (options.optimize) {
    for (const Pass pass : Passes()) pass(plan);
  }
  for (const PlannedValue& value : plan.values) {
    value.blob->ShareData(*plan.values[value.data_owner].blob);
    value.blob->ShareDiff(*plan.values[value.diff_owner].blob);
    value.blob->data_buffer()->SetFormat(device, value.format);
    value.blob->diff_buffer()->SetFormat(device, value.format);
  }
  if (options.optimize && options.keep) ShareMemory(plan);
  return plan;
}

void Release(const Plan& plan) {
  plan.arena.Dissolve();
  for (int id = 0; id < std::ssize(plan.values); ++id) {
    const PlannedValue& value = plan.values[id];
    Unshare(plan.device, value.data_owner != id, value.diff_owner != id, *value.blob);
  }
}

}  // namespace framework
