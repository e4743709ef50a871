#include "framework/net.hpp"

#include <glog/logging.h>

#include <utility>

#include "framework/core/random.hpp"
#include "framework/net/graph/graph.hpp"
#include "framework/net/run/executor.hpp"

namespace framework {
namespace {

caffe::NetState StateOf(const caffe::NetParameter& param, const NetOptions& options) {
  caffe::NetState state = param.state();
  if (options.phase) state.set_phase(*options.phase);
  if (options.level) state.set_level(*options.level);
  for (const std::string& stage : options.stages) state.add_stage(stage);
  return state;
}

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

Net::Net(NetDefinition definition, const NetOptions& options) : graph_(std::make_unique<Graph>()) {
  Upgrade(definition);
  const caffe::NetState state = StateOf(definition.param, options);
  const bool force_backward = ForcesBackward(definition.param, state.phase());
  const bool debug_info = definition.param.debug_info();
  graph_->name = definition.param.name();
  graph_->phase = state.phase();
  graph_->seed = options.seed ? *options.seed : NextRandomSeed();

  Wire(std::move(definition), state, *graph_);
  SetUpLayers(*graph_);
  graph_->parameters.Gather(graph_->layers, options.share_parameters_with);
  MarkBackward(force_backward, *graph_);
  executor_ = std::make_unique<Executor>(*graph_, options.plan);
  executor_->set_debug_info(debug_info);
  for (const int output : graph_->outputs) LOG(INFO) << "This network produces output " << graph_->blob_names[output];
  LOG(INFO) << "Network initialization done.";
}

Net::Net(const std::filesystem::path& prototxt, const NetOptions& options) : Net(ReadNet(prototxt), options) {}

Net::~Net() = default;

float Net::Forward() { return ForwardFromTo(0, static_cast<int>(layers().size()) - 1); }

void Net::Backward() { BackwardFromTo(static_cast<int>(layers().size()) - 1, 0); }

float Net::ForwardFromTo(int start, int end) {
  CheckRange(*graph_, start, end);
  return executor_->Forward(start, end);
}

void Net::BackwardFromTo(int start, int end) {
  CheckRange(*graph_, end, start);
  executor_->Backward(end, start);
}

void Net::Reshape() { executor_->Reshape(); }

void Net::ClearParamDiffs() {
  graph_->parameters.ClearGradients(CurrentDevice());
  executor_->RefreshViews();
}

// NOLINTNEXTLINE(readability-make-member-function-const): the layers are part of the net.
void Net::ResetState() {
  for (const auto& layer : layers()) layer->ResetState();
}

std::vector<StepTime> Net::TimeSteps(int iterations) { return executor_->TimeSteps(iterations); }

std::int64_t Net::passes() const { return executor_->passes(); }

void Net::Seek(std::int64_t passes) {
  if (passes < 0) throw Error(Text("cannot seek to pass ", passes, "; use 0 or more"));
  executor_->Seek(passes);
}

std::uint64_t Net::seed() const { return graph_->seed; }

void Net::Reseed(std::uint64_t seed) {
  graph_->seed = seed;
  for (std::size_t i = 0; i < layers().size(); ++i) layers()[i]->set_seed(DeriveSeed(seed, i));
  executor_->Replan();  // Graphs hold the old seeds.
  Seek(passes());
}

const PlanOptions& Net::plan_options() const { return executor_->options(); }

void Net::SetPlanOptions(PlanOptions options) { executor_->SetOptions(std::move(options)); }

void Net::set_debug_info(bool enabled) { executor_->set_debug_info(enabled); }

void Net::ShareParametersWith(const Net& other) {
  graph_->parameters.ShareWith(other);
  executor_->Replan();
}

const std::string& Net::name() const { return graph_->name; }
caffe::Phase Net::phase() const { return graph_->phase; }
const std::vector<std::shared_ptr<Layer>>& Net::layers() const { return graph_->layers; }
const std::vector<std::shared_ptr<Blob>>& Net::blobs() const { return graph_->blobs; }
const std::vector<std::string>& Net::blob_names() const { return graph_->blob_names; }
std::vector<int> Net::bottom_ids(int layer) const { return NamesOf(*graph_, graph_->nodes.at(layer).bottoms); }
std::vector<int> Net::top_ids(int layer) const { return NamesOf(*graph_, graph_->nodes.at(layer).tops); }
const std::vector<int>& Net::input_ids() const { return graph_->inputs; }
const std::vector<int>& Net::output_ids() const { return graph_->outputs; }
float Net::loss_weight(int blob) const { return graph_->values[graph_->last_writes.at(blob)].loss_weight; }
bool Net::is_kept(int blob) const { return executor_->IsKept(graph_->last_writes.at(blob)); }
Net::ParameterId Net::parameter_owner(ParameterId parameter) const { return graph_->parameters.OwnerOf(parameter); }
ParameterStore& Net::parameters() const { return graph_->parameters; }

Blob& Net::blob(std::string_view name) const {
  const auto found = graph_->blob_ids.find(name);
  if (found == graph_->blob_ids.end())
    throw Error(Text("the net has no blob \"", name, '"', DidYouMean(name, blob_names())));
  if (!is_kept(found->second)) throw Error(Text("the blob \"", name, "\" is not kept; add it to `keep`"));
  return *graph_->blobs[found->second];
}

Layer* Net::FindLayer(std::string_view name) const {
  const auto found = graph_->layer_ids.find(name);
  return found == graph_->layer_ids.end() ? nullptr : graph_->layers[found->second].get();
}

Layer& Net::layer(std::string_view name) const {
  if (Layer* found = FindLayer(name)) return *found;
  std::vector<std::string> names;
  for (const auto& other : layers()) names.push_back(other->name());
  throw Error(Text("the net has no layer \"", name, '"', DidYouMean(name, names)));
}

}  // namespace framework
