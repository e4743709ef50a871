// Caffe's Net and MemoryDataLayer, over ours.
#include <algorithm>
#include <filesystem>
#include <opencv2/core.hpp>

#include "caffe/detail/any_net.hpp"
#include "caffe/util/io.hpp"
#include "compat/caffe/blob_state.hpp"
#include "compat/caffe/hosted_layer.hpp"
#include "framework/io/temporary.hpp"
#include "framework/memory_data.hpp"

namespace caffe::detail {
namespace {

using framework::Error;
using framework::Text;

int IndexOf(const vector<string>& names, const string& name) {
  const auto found = std::ranges::find(names, name);
  return found == names.end() ? -1 : static_cast<int>(found - names.begin());
}

framework::MemoryDataSource& SourceOf(const framework::Net& net, int layer) {
  return dynamic_cast<framework::MemoryDataSource&>(*net.layers()[layer]);
}

}  // namespace

AnyNet::AnyNet(const NetParameter& param) : AnyNet(std::make_shared<framework::Net>(framework::NetDefinition{param})) {}

AnyNet::AnyNet(const string& file, Phase phase, int level, const vector<string>* stages)
    : AnyNet(std::make_shared<framework::Net>(
          std::filesystem::path(file),
          framework::NetOptions{
              .phase = phase, .level = level, .stages = stages != nullptr ? *stages : vector<string>()})) {}

AnyNet::AnyNet(const std::shared_ptr<framework::Net>& net) : net_(net) {
  net_->KeepOnDemand();
  for (int id = 0; id < std::ssize(net_->blobs()); ++id) {
    own_blobs_.emplace_back(std::make_shared<Blob<float>>())
        ->state()
        .Bind(net_->blobs()[id], /*is_parameter=*/false, net_, id);
    loss_weights_.push_back(net_->loss_weight(id));
  }
  for (const int id : net_->input_ids()) inputs_.push_back(own_blobs_[id].get());
  for (const int id : net_->output_ids()) outputs_.push_back(own_blobs_[id].get());
  for (int id = 0; id < std::ssize(net_->layers()); ++id) AddLayer(id);
}

void AnyNet::AddLayer(int id) {
  const framework::Layer& layer = *net_->layers()[id];
  const auto* hosted = dynamic_cast<const HostedLayer*>(&layer);
  LayerEntry entry{.param = &layer.param(),
                   .own = hosted != nullptr ? hosted->layer() : nullptr,
                   .bottom_ids = net_->bottom_ids(id),
                   .top_ids = net_->top_ids(id)};
  for (int index = 0; index < std::ssize(layer.blobs()); ++index) {
    const auto& blob = entry.parameters.emplace_back(std::make_shared<Blob<float>>());
    blob->state().Bind(layer.blobs()[index], /*is_parameter=*/true);
    if (net_->parameter_owner({id, index}) != framework::Net::ParameterId{id, index}) continue;
    const ParamSpec& spec =
        index < layer.param().param_size() ? layer.param().param(index) : ParamSpec::default_instance();
    learnable_.push_back(blob.get());
    lr_mults_.push_back(layer.is_learnable(index) ? spec.lr_mult() : 0);
    decay_mults_.push_back(spec.decay_mult());
  }
  layer_names_.push_back(layer.name());
  for (const auto& [ids, lists] : {std::pair{&entry.bottom_ids, &bottoms_}, {&entry.top_ids, &tops_}}) {
    Blobs& blobs = lists->emplace_back();
    for (const int blob : *ids) blobs.push_back(own_blobs_[blob].get());
  }
  entries_.push_back(std::move(entry));
}

const string& AnyNet::name() const { return net_->name(); }
Phase AnyNet::phase() const { return net_->phase(); }
const vector<string>& AnyNet::blob_names() const { return net_->blob_names(); }
const vector<int>& AnyNet::input_blob_indices() const { return net_->input_ids(); }
const vector<int>& AnyNet::output_blob_indices() const { return net_->output_ids(); }
int AnyNet::FindBlob(const string& name) const { return IndexOf(blob_names(), name); }
int AnyNet::FindLayer(const string& name) const { return IndexOf(layer_names_, name); }

const Blobs& AnyNet::Forward(float* loss) {
  const float total = ForwardFromTo(0, last_layer());
  if (loss != nullptr) *loss = total;
  return outputs_;
}

const Blobs& AnyNet::Forward(const Blobs& inputs, float* loss) {
  if (inputs.size() > inputs_.size())
    throw Error(Text("Forward got ", inputs.size(), " blobs, but the net has ", inputs_.size(), " inputs"));
  for (std::size_t i = 0; i < inputs.size(); ++i) inputs_[i]->CopyFrom(*inputs[i]);
  return Forward(loss);
}

float AnyNet::ForwardFromTo(int start, int end) {
  for (const auto& blob : own_blobs_) blob->state().LoadForeignData();
  for (const Blob<float>* blob : learnable_) blob->state().LoadForeignData();
  const float loss = net_->ForwardFromTo(start, end);
  for (int layer = start; layer <= end; ++layer) {
    if (bottoms_[layer].empty()) continue;
    for (const Blob<float>* top : tops_[layer]) top->state().StoreForeignData();
  }
  return loss;
}

void AnyNet::BackwardFromTo(int start, int end) { net_->BackwardFromTo(start, end); }

float AnyNet::ForwardBackward() {
  const float loss = ForwardFromTo(0, last_layer());
  Backward();
  return loss;
}

void AnyNet::Reshape() { net_->Reshape(); }

void AnyNet::Update() {
  for (Blob<float>* blob : learnable_) blob->Update();
}

void AnyNet::ClearParamDiffs() { net_->ClearParamDiffs(); }
void AnyNet::set_debug_info(bool enabled) { net_->set_debug_info(enabled); }
void AnyNet::CopyTrainedLayersFrom(const string& file) { net_->LoadWeights(file); }

// Through a file, the weights of forks and old versions get the same treatment as ever.
void AnyNet::CopyTrainedLayersFrom(const NetParameter& param) {
  const framework::Temporary folder(framework::Temporary::Kind::kFolder, std::filesystem::temp_directory_path(),
                                    "demitasse-");
  const std::filesystem::path file = folder.path() / "the program's weights.caffemodel";
  WriteProtoToBinaryFile(param, file);
  net_->LoadWeights(file);
}

void AnyNet::ShareTrainedLayersWith(const AnyNet* other) { net_->ShareParametersWith(*other->net_); }

void AnyNet::ToProto(NetParameter* param, bool write_diff) const {
  param->Clear();
  param->set_name(name());
  for (const LayerEntry& entry : entries_) {
    LayerParameter& layer = *param->add_layer() = *entry.param;
    for (const auto& blob : entry.parameters) blob->ToProto(layer.add_blobs(), write_diff);
  }
}

void AnyNet::ToHDF5(const string& file, bool write_diff) const {
  net_->SaveWeights(file, {.format = "hdf5", .with_diffs = write_diff});
}

MemoryFeed::MemoryFeed(std::shared_ptr<framework::Net> net, int layer) : net_(std::move(net)), layer_(layer) {}

// Caffe says in its log that it does not transform such arrays, and programs count on that.
void MemoryFeed::Reset(float* data, float* labels, int items) {
  const framework::Layer& layer = *net_->layers()[layer_];
  if (data == nullptr || labels == nullptr) layer.Fail("Reset got a null pointer; give it both data and labels");
  LOG_IF(WARNING, layer.param().has_transform_param())
      << "Layer \"" << layer.name() << "\" does not apply its transform_param to the arrays of Reset";
  SourceOf(*net_, layer_).SetTransformedArrays(data, labels, items, SourceOf(*net_, layer_).item_shape(), nullptr);
}

template <typename Images>
void MemoryFeed::Add(const Images& images, const vector<int>& labels) {
  const framework::Layer& layer = *net_->layers()[layer_];
  if (labels.size() != images.size()) layer.Fail("it got ", images.size(), " images and ", labels.size(), " labels");
  if (!transformer_) transformer_ = std::make_shared<Transformer>(layer.param().transform_param(), layer.phase());
  const auto arrays = std::make_shared<std::pair<Blob<float>, vector<float>>>();
  Blob<float>& data = arrays->first;
  data.Reshape(transformer_->InferBlobShape(images));
  transformer_->Transform(images, &data);
  arrays->second.assign(labels.begin(), labels.end());
  SourceOf(*net_, layer_)
      .SetTransformedArrays(data.cpu_data(), arrays->second.data(), data.num(),
                            {data.channels(), data.height(), data.width()}, arrays);
}

void MemoryFeed::AddDatumVector(const vector<Datum>& datums) {
  vector<int> labels(datums.size());
  std::ranges::transform(datums, labels.begin(), &Datum::label);
  Add(datums, labels);
}

void MemoryFeed::AddMatVector(const vector<cv::Mat>& images, const vector<int>& labels) { Add(images, labels); }
void MemoryFeed::set_batch_size(int size) { SourceOf(*net_, layer_).SetBatchSize(size); }
int MemoryFeed::batch_size() const { return static_cast<int>(SourceOf(*net_, layer_).batch_size()); }
int MemoryFeed::ItemSize(int axis) const { return static_cast<int>(SourceOf(*net_, layer_).item_shape()[axis]); }

}  // namespace caffe::detail
