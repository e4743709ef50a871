#include "framework/net.hpp"

#include <glog/logging.h>

#include <utility>

#include "framework/layers/data/input_shapes.hpp"
#include "framework/net/graph/resolve.hpp"
#include "framework/net/inspect/debug_info.hpp"
#include "framework/net/inspect/step_times.hpp"
#include "framework/net/internals.hpp"

namespace framework {
namespace {

bool ForcesBackward(const caffe::NetParameter& param, caffe::Phase phase) {
  return param.force_backward() && (!param.has_force_backward_phase() || param.force_backward_phase() == phase);
}

std::vector<int> NamesOf(const Graph& graph, const std::vector<int>& values) {
  std::vector<int> names;
  names.reserve(values.size());
  for (const int value : values) names.push_back(graph.values[value].name);
  return names;
}

void CheckRange(const Graph& graph, int first, int last) {
  if (first >= 0 && first <= last && last < std::ssize(graph.nodes)) return;
  throw Error(Text("layers ", first, " to ", last, " are no range of this net's, which are numbered from 0 to ",
                   graph.nodes.size() - 1));
}

}  // namespace

Net::Net(NetDefinition definition, const NetOptions& options) : internals_(std::make_unique<NetInternals>()) {
  Graph& graph = internals_->graph;
  Upgrade(definition);
  SetInputShapes(options.input_shapes, definition);
  const caffe::NetState state = StateOf(definition.param, options);
  const bool force_backward = ForcesBackward(definition.param, state.phase());
  const bool debug_info = definition.param.debug_info();
  graph.name = definition.param.name();
  graph.phase = state.phase();
  graph.seed = options.seed ? *options.seed : NextRandomSeed();

  Wire(std::move(definition), state, graph);
  FindSourceUses(graph);
  AssignSeeds(graph);
  SetUpLayers(graph);
  graph.missing_weights.Start(graph.layers);
  graph.parameters.Gather(graph.layers, options.share_parameters_with);
  if (options.share_parameters_with != nullptr) graph.missing_weights.NoteShared(*options.share_parameters_with);
  MarkBackward(force_backward, graph);
  internals_->executor.emplace(graph, options.plan);
  set_debug_info(debug_info);
  for (const int output : graph.outputs) LOG(INFO) << "This network produces output " << graph.blob_names[output];
  LOG(INFO) << "Network initialization done.";
}

Net::Net(const std::filesystem::path& prototxt, const NetOptions& options) : Net(ReadNet(prototxt), options) {}

Net::~Net() = default;

float Net::Forward() { return ForwardFromTo(0, static_cast<int>(layers().size()) - 1); }

void Net::Backward() { BackwardFromTo(static_cast<int>(layers().size()) - 1, 0); }

float Net::ForwardFromTo(int start, int end) {
  CheckRange(internals_->graph, start, end);
  return internals_->executor->Forward(start, end);
}

void Net::BackwardFromTo(int start, int end) {
  CheckRange(internals_->graph, end, start);
  internals_->executor->Backward(end, start);
}

void Net::Reshape() { internals_->executor->Reshape(); }

void Net::ClearParamDiffs() {
  internals_->graph.parameters.ClearGradients(CurrentDevice());
  internals_->graph.RefreshViews();
}

// NOLINTNEXTLINE(readability-make-member-function-const): the layers are part of the net.
void Net::ResetState() {
  for (const auto& layer : layers()) layer->ResetState();
}

std::vector<StepTime> Net::TimeSteps(int iterations) { return framework::TimeSteps(*internals_->executor, iterations); }

std::int64_t Net::passes() const { return internals_->executor->position().passes(); }

void Net::Seek(std::int64_t passes) {
  if (passes < 0) throw Error(Text("cannot seek to pass ", passes, "; use 0 or more"));
  internals_->executor->position().Seek(passes);
}

std::uint64_t Net::seed() const { return internals_->graph.seed; }

void Net::Reseed(std::uint64_t seed) {
  internals_->graph.seed = seed;
  AssignSeeds(internals_->graph);
  internals_->executor->Replan();  // The captured CUDA graphs hold the old seeds.
  Seek(passes());
}

const PlanOptions& Net::plan_options() const { return internals_->executor->options(); }

void Net::SetPlanOptions(PlanOptions options) { internals_->executor->SetOptions(std::move(options)); }

void Net::KeepOnDemand() { internals_->executor->KeepOnDemand(); }

void Net::Demand(int blob) {
  if (blob < 0 || blob >= std::ssize(blobs())) throw Error(Text("the net has no blob number ", blob));
  internals_->executor->Demand(blob);
}

void Net::set_debug_info(bool enabled) {
  internals_->executor->SetObserver("debug_info", enabled ? Observer(LogMagnitudes) : nullptr);
}

void Net::ShareParametersWith(const Net& other) {
  internals_->graph.parameters.ShareWith(other);
  internals_->graph.missing_weights.NoteShared(other);
  internals_->executor->Replan();
}

const std::string& Net::name() const { return internals_->graph.name; }
caffe::Phase Net::phase() const { return internals_->graph.phase; }
const std::vector<std::shared_ptr<Layer>>& Net::layers() const { return internals_->graph.layers; }
const std::vector<std::shared_ptr<Blob>>& Net::blobs() const { return internals_->graph.blobs; }
const std::vector<std::string>& Net::blob_names() const { return internals_->graph.blob_names; }
std::vector<int> Net::bottom_ids(int layer) const {
  return NamesOf(internals_->graph, internals_->graph.nodes.at(layer).bottoms);
}
std::vector<int> Net::top_ids(int layer) const {
  return NamesOf(internals_->graph, internals_->graph.nodes.at(layer).tops);
}
const std::vector<int>& Net::input_ids() const { return internals_->graph.inputs; }
const std::vector<int>& Net::output_ids() const { return internals_->graph.outputs; }
float Net::loss_weight(int blob) const {
  return internals_->graph.values[internals_->graph.last_writes.at(blob)].loss_weight;
}
bool Net::is_kept(int blob) const { return internals_->executor->kept_names().at(blob); }
Net::ParameterId Net::parameter_owner(ParameterId parameter) const {
  return internals_->graph.parameters.OwnerOf(parameter);
}

Blob& Net::blob(std::string_view name) const {
  const auto found = internals_->graph.blob_ids.find(name);
  if (found == internals_->graph.blob_ids.end())
    throw Error(Text("the net has no blob \"", name, '"', DidYouMean(name, blob_names())));
  if (!is_kept(found->second)) throw Error(Text("the blob \"", name, "\" is not kept; add it to `keep`"));
  return *internals_->graph.blobs[found->second];
}

Layer* Net::FindLayer(std::string_view name) const {
  const auto found = internals_->graph.layer_ids.find(name);
  return found == internals_->graph.layer_ids.end() ? nullptr : internals_->graph.layers[found->second].get();
}

Layer& Net::layer(std::string_view name) const {
  if (Layer* found = FindLayer(name)) return *found;
  std::vector<std::string> names;
  for (const auto& other : layers()) names.push_back(other->name());
  throw Error(Text("the net has no layer \"", name, '"', DidYouMean(name, names)));
}

}  // namespace framework
