#include "framework/net/graph/parameter_store.hpp"

#include <array>
#include <deque>
#include <utility>

#include "framework/compute/copy.hpp"
#include "framework/core/buffer.hpp"
#include "framework/core/memory.hpp"
#include "framework/core/units.hpp"
#include "framework/io/blob_proto.hpp"
#include "framework/kit/launch.hpp"
#include "framework/kit/random.hpp"
#include "framework/layers/binding.hpp"
#include "framework/layers/filler.hpp"
#include "framework/net/graph/graph.hpp"

namespace framework {
namespace {

std::int64_t Padded(std::int64_t count) {
  constexpr auto kStep = static_cast<std::int64_t>(kAlignment / sizeof(float));
  return CeilDiv(count, kStep) * kStep;
}

bool IsMatrix(const Blob& blob) { return blob.num_axes() >= 2; }

// A multiplier that any sharer states applies to all.
void MergeMultiplier(const Layer& layer, const caffe::ParamSpec& spec, const char* field, float stated,
                     std::optional<float>& multiplier) {
  if (multiplier && *multiplier != stated) {
    layer.Fail(field, " of the shared parameter \"", spec.name(), "\" is ", stated, " here, but ", *multiplier,
               " in an earlier layer; make them equal");
  }
  multiplier = stated;
}

void CheckSharing(const Layer& layer, const caffe::ParamSpec& spec, const Blob& blob, const Layer& owner,
                  const Blob& owned) {
  const bool same_count = blob.count() == owned.count();
  if (spec.share_mode() == caffe::ParamSpec::PERMISSIVE ? same_count : blob.shape() == owned.shape()) return;
  layer.Fail("the shared parameter \"", spec.name(), "\" is ", ToString(blob.shape()), " here, but ",
             ToString(owned.shape()), " in layer \"", owner.name(), '"',
             same_count ? "; use share_mode: PERMISSIVE to allow that" : "");
}

void CopyWrittenBlobs(const Layer& layer) {
  const auto& written = layer.param().blobs();
  if (written.size() != std::ssize(layer.blobs())) {
    layer.FailField("blobs", " is given ", Plural(written.size(), "time"), ", but the layer has ",
                    Plural(std::ssize(layer.blobs()), "parameter"));
  }
  for (int i = 0; i < written.size(); ++i) {
    Blob values;
    CopyFromProto(written[i], values);
    if (!ShapeMatches(written[i], layer.blobs()[i]->shape())) {
      layer.FailField("blobs", " number ", i, " is ", ToString(values.shape()), ", but the layer needs ",
                      ToString(layer.blobs()[i]->shape()));
    }
    CopyData(Device::kCpu, values, *layer.blobs()[i]);
  }
}

}  // namespace

void ParameterStore::Gather(const std::vector<std::shared_ptr<Layer>>& layers, const Net* source) {
  layers_ = layers;
  uses_.resize(layers.size());
  std::map<std::string, int> by_name;
  for (int id = 0; id < std::ssize(layers); ++id) {
    Layer& layer = *layers[id];
    const int count = static_cast<int>(layer.blobs().size());
    if (layer.param().param_size() > count) {
      layer.FailField("param", " is given ", Plural(layer.param().param_size(), "time"), ", but the layer has ",
                      Plural(count, "parameter"), "; remove the extra ones");
    }
    if (!layer.param().blobs().empty()) {
      OnBehalfOf(layer, [&] { CopyWrittenBlobs(layer); });
      LayerBinding(layer).ForgetWrittenBlobs();
    }
    for (int index = 0; index < count; ++index) Register(id, index, by_name);
  }
  const auto sources = source != nullptr ? FindSources(*source) : std::vector<const Blob*>(parameters_.size());
  Place(sources);
  Initialize(sources);
  LinkSharers();
}

void ParameterStore::Register(int layer_id, int index, std::map<std::string, int>& by_name) {
  Layer& layer = *layers_[layer_id];
  const std::shared_ptr<Blob>& blob = layer.blobs()[index];
  const caffe::ParamSpec& spec =
      index < layer.param().param_size() ? layer.param().param(index) : caffe::ParamSpec::default_instance();
  const int next = static_cast<int>(parameters_.size());
  const int id = spec.name().empty() ? next : by_name.try_emplace(spec.name(), next).first->second;
  if (id == next) {
    parameters_.push_back({.blob = blob, .owner = {layer_id, index}, .start = flat_size_, .shape = blob->shape()});
    flat_size_ += Padded(blob->count());
  } else {
    CheckSharing(layer, spec, *blob, *layers_[parameters_[id].owner.layer], *parameters_[id].blob);
  }
  uses_[layer_id].push_back({id, blob->count()});

  Parameter& parameter = parameters_[id];
  if (!layer.is_learnable(index)) {
    parameter.lr_mult = 0;
  } else if (spec.has_lr_mult()) {
    MergeMultiplier(layer, spec, "lr_mult", spec.lr_mult(), parameter.lr_mult);
  }
  if (spec.has_decay_mult()) MergeMultiplier(layer, spec, "decay_mult", spec.decay_mult(), parameter.decay_mult);
  if (!(spec.max_magnitude() > 0)) layer.Fail("a param has max_magnitude ", spec.max_magnitude(), "; use more than 0");
  parameter.first_update = std::max(parameter.first_update, spec.first_update());
  parameter.max_magnitude = std::min(parameter.max_magnitude, spec.max_magnitude());
}

// Returns, for each parameter, the blob of the other net that it is to share, or null.
std::vector<const Blob*> ParameterStore::FindSources(const Net& source) const {
  // Layers that have the same name are matched in order, as when weights are loaded.
  std::map<std::string, std::deque<const Layer*>> twins;
  for (const auto& layer : source.layers()) {
    if (!layer->blobs().empty()) twins[layer->name()].push_back(layer.get());
  }
  std::vector<const Blob*> sources(parameters_.size());
  for (std::size_t id = 0; id < layers_.size(); ++id) {
    const Layer& layer = *layers_[id];
    const auto namesakes = twins.find(layer.name());
    if (layer.blobs().empty() || namesakes == twins.end()) continue;
    const Layer* twin = namesakes->second.front();
    if (namesakes->second.size() > 1) namesakes->second.pop_front();
    if (twin->blobs().size() != layer.blobs().size()) {
      layer.Fail("it has ", Plural(std::ssize(layer.blobs()), "parameter"),
                 ", but its namesake in the net whose weights it uses has ", twin->blobs().size());
    }
    for (std::size_t i = 0; i < layer.blobs().size(); ++i) {
      if (twin->blobs()[i]->shape() != layer.blobs()[i]->shape()) {
        layer.Fail("parameter ", i, " is ", ToString(layer.blobs()[i]->shape()), " here, but ",
                   ToString(twin->blobs()[i]->shape()),
                   " in the net whose weights it uses; give both nets inputs of the same size");
      }
      sources[uses_[id][i].parameter] = twin->blobs()[i].get();
    }
  }
  return sources;
}

void ParameterStore::Place(const std::vector<const Blob*>& sources) {
  // Matrices lie apart from vectors. Kernels read vectors as they are, but most matrices only through a narrower copy,
  // so a GPU that only infers need not allocate those at all.
  struct Block {
    std::shared_ptr<Memory> memory = std::make_shared<Memory>();
    std::int64_t size = 0;
  };
  std::array<Block, 2> blocks;
  const auto block_of = [&](const Blob& blob) -> Block& { return blocks.at(IsMatrix(blob) ? 1 : 0); };
  std::vector<std::int64_t> starts(parameters_.size());
  for (std::size_t i = 0; i < parameters_.size(); ++i) {
    if (sources[i] != nullptr) continue;
    Block& block = block_of(*parameters_[i].blob);
    starts[i] = std::exchange(block.size, block.size + Padded(parameters_[i].blob->count()));
    block.memory->set_reserved(block.size * sizeof(float));
  }
  const auto gradients = std::make_shared<Memory>(flat_size_ * sizeof(float));

  // A Python layer may hold a view of its parameter already. That one stays where the view can see it.
  const auto move = [](Buffer& buffer, const std::shared_ptr<Memory>& memory, std::int64_t start) {
    if (!buffer.viewed()) buffer.MoveTo(memory, start, /*fixed=*/true);
  };
  for (std::size_t i = 0; i < parameters_.size(); ++i) {
    Blob& blob = *parameters_[i].blob;
    OnBehalfOf(*layers_[parameters_[i].owner.layer], [&] {
      move(*blob.diff_buffer(), gradients, parameters_[i].start);
      if (sources[i] != nullptr) {
        blob.ShareData(*sources[i]);
      } else {
        move(*blob.data_buffer(), block_of(blob).memory, starts[i]);
      }
    });
  }
}

void ParameterStore::Initialize(const std::vector<const Blob*>& sources) const {
  for (std::size_t i = 0; i < parameters_.size(); ++i) {
    const Net::ParameterId owner = parameters_[i].owner;
    Layer& layer = *layers_[owner.layer];
    const auto& filler = LayerBinding(layer).slots()[owner.index].filler;
    Blob& blob = *parameters_[i].blob;
    if (!filler || sources[i] != nullptr || !blob.data_buffer()->untouched()) continue;
    OnBehalfOf(layer, [&] { Fill(Device::kCpu, *filler, DeriveSeed(layer.seed(), "filler"), owner.index, blob); });
  }
}

void ParameterStore::LinkSharers() const {
  for (std::size_t id = 0; id < layers_.size(); ++id) {
    for (std::size_t i = 0; i < uses_[id].size(); ++i) {
      const Blob& owned = *parameters_[uses_[id][i].parameter].blob;
      layers_[id]->blobs()[i]->ShareData(owned);
      layers_[id]->blobs()[i]->ShareDiff(owned);
    }
  }
}

void ParameterStore::ShareWith(const Net& source) {
  const std::vector<const Blob*> sources = FindSources(source);
  for (std::size_t i = 0; i < parameters_.size(); ++i) {
    if (sources[i] != nullptr) parameters_[i].blob->ShareData(*sources[i]);
  }
  LinkSharers();
}

std::int64_t ParameterStore::vectors_size() const {
  std::int64_t size = 0;
  for (const Parameter& parameter : parameters_)
    size += IsMatrix(*parameter.blob) ? 0 : Padded(parameter.blob->count());
  return size;
}

void ParameterStore::CheckSizes() const {
  for (int id = 0; id < std::ssize(layers_); ++id) CheckSizesOf(id);
}

void ParameterStore::CheckSizesOf(int layer_id) const {
  const Layer& layer = *layers_[layer_id];
  const std::vector<Use>& uses = uses_[layer_id];
  if (layer.blobs().size() != uses.size()) layer.Fail("it has added a parameter since it was set up");
  for (std::size_t i = 0; i < uses.size(); ++i) {
    const Blob& blob = *layer.blobs()[i];
    if (blob.count() == uses[i].count && blob.data_buffer()->count() == blob.count()) continue;
    layer.Fail("parameter ", i, " has been reshaped, and no longer has the ", uses[i].count,
               " values that the layer was built for; save the weights, and load them into a net that declares the "
               "new size");
  }
}

void ParameterStore::ClearGradients(Device device) {
  const ParameterTable table = Publish(device, /*with_weights=*/false);
  Launch(device, Indices{table.packs, kWide}, framework::ClearGradients{table});
}

ParameterTable ParameterStore::TableOfGradients(Device device) {
  for (const Parameter& parameter : parameters_) parameter.blob->diff(device);
  return Publish(device, /*with_weights=*/false);
}

ParameterTable ParameterStore::TableForUpdate(Device device) { return Publish(device, /*with_weights=*/true); }

ParameterTable ParameterStore::Publish(Device device, bool with_weights) {
  CheckSizes();
  std::vector<ParameterEntry> entries;
  entries.reserve(parameters_.size());
  for (const Parameter& parameter : parameters_) {
    Blob& blob = *parameter.blob;
    entries.push_back({.start = parameter.start,
                       .count = blob.count(),
                       .weights = with_weights ? blob.mutable_data(device) : nullptr,
                       .gradient = with_weights ? blob.mutable_diff(device)
                                                : static_cast<float*>(blob.diff_buffer()->Overwrite(device)),
                       .lr_mult = parameter.lr_mult.value_or(1),
                       .decay_mult = parameter.decay_mult.value_or(1),
                       .first_update = parameter.first_update,
                       .max_magnitude = parameter.max_magnitude});
  }
  return {(with_weights ? update_table_ : gradient_table_).Publish(device, std::move(entries)), flat_size_ / kWide};
}

}  // namespace framework
