// Runs and registers the layers that were written for Caffe.
#include "compat/caffe/hosted_layer.hpp"

#include <algorithm>
#include <map>
#include <mutex>
#include <tuple>

#include "compat/caffe/blob_state.hpp"

namespace caffe::detail {
namespace {

using framework::Error;
using framework::Text;

// Returns the least and the most of Caffe's three limits.
std::pair<int, int> Limits(int exact, int least, int most) {
  if (exact >= 0) return {exact, exact};
  return {std::max(least, 0), most >= 0 ? most : framework::kUnlimited};
}

framework::Arity ArityOf(const AnyLayer& layer) {
  const auto [min_bottoms, max_bottoms] =
      Limits(layer.ExactNumBottomBlobs(), layer.MinBottomBlobs(), layer.MaxBottomBlobs());
  const auto [min_tops, max_tops] = Limits(layer.ExactNumTopBlobs(), layer.MinTopBlobs(), layer.MaxTopBlobs());
  return {min_bottoms, max_bottoms, min_tops, max_tops};
}

void CheckCounts(const AnyLayer& layer, std::ptrdiff_t bottoms, std::ptrdiff_t tops) {
  const framework::Arity arity = ArityOf(layer);
  if (bottoms < arity.min_bottoms || bottoms > arity.max_bottoms || tops < arity.min_tops || tops > arity.max_tops ||
      (layer.EqualNumBottomTopBlobs() && bottoms != tops)) {
    throw Error(Text("a ", layer.type(), " layer does not take ", bottoms, " bottoms and ", tops, " tops"));
  }
}

}  // namespace

void AnyLayer::SetUp(const Blobs& bottom, const Blobs& top) {
  CheckCounts(*this, std::ssize(bottom), std::ssize(top));
  LayerSetUp(bottom, top);
  Reshape(bottom, top);
  for (int i = 0; i < std::min<std::ptrdiff_t>(layer_param_.loss_weight_size(), std::ssize(top)); ++i) {
    set_loss(i, layer_param_.loss_weight(i));
    if (loss(i) != 0) caffe_set(top[i]->count(), loss(i), top[i]->mutable_cpu_diff());
  }
}

float AnyLayer::Forward(const Blobs& bottom, const Blobs& top) {
  Reshape(bottom, top);
  Caffe::mode() == Caffe::GPU ? Forward_gpu(bottom, top) : Forward_cpu(bottom, top);
  float total = 0;
  for (int i = 0; i < std::ssize(top); ++i) {
    if (loss(i) != 0) total += caffe_cpu_dot(top[i]->count(), top[i]->cpu_data(), top[i]->cpu_diff());
  }
  return total;
}

void AnyLayer::Backward(const Blobs& top, const vector<bool>& propagate_down, const Blobs& bottom) {
  Caffe::mode() == Caffe::GPU ? Backward_gpu(top, propagate_down, bottom) : Backward_cpu(top, propagate_down, bottom);
}

void AnyLayer::ToProto(LayerParameter* param, bool write_diff) {
  *param = layer_param_;
  param->clear_blobs();
  for (const Blob<float>* blob : parameters()) blob->ToProto(param->add_blobs(), write_diff);
}

void AnyLayer::set_loss(int top_index, float weight) {
  loss_.resize(std::max<std::size_t>(loss_.size(), top_index + 1));
  loss_[top_index] = weight;
}

void AnyLayer::set_param_propagate_down(int index, bool value) {
  param_propagate_down_.resize(std::max<std::size_t>(param_propagate_down_.size(), index + 1), true);
  param_propagate_down_[index] = value;
}

const Blobs& HostedLayer::Wrappers::For(const framework::Blobs& blobs) {
  while (owned_.size() < blobs.size()) pointers_.push_back(&owned_.emplace_back());
  for (std::size_t i = 0; i < blobs.size(); ++i) {
    owned_[i].state().Bind(std::shared_ptr<framework::Blob>(std::shared_ptr<void>(), blobs[i]), /*is_parameter=*/false);
  }
  return pointers_;
}

framework::Arity HostedLayer::arity() const { return ArityOf(*layer_); }

void HostedLayer::LayerSetUp(const framework::Blobs& bottom, const framework::Blobs& top) {
  CheckCounts(*layer_, std::ssize(bottom), std::ssize(top));
  layer_->layer_param_.set_phase(layer_->phase_ = phase());
  // The layer's fillers follow the net's seed, as ours do.
  const Caffe::RNG outer = std::exchange(Caffe::rng_stream(), Caffe::RNG(static_cast<unsigned int>(seed())));
  layer_->LayerSetUp(bottoms_.For(bottom), tops_.For(top));
  Caffe::rng_stream() = outer;
  for (const Blob<float>* own : layer_->parameters()) {
    if (own == nullptr) Fail("it has left one of its parameters null");
    framework::Blob& parameter = AddParameter(EngineOf(*own).shape());
    parameter.ShareData(EngineOf(*own));
    parameter.ShareDiff(EngineOf(*own));
    own->state().Bind(blobs().back(), /*is_parameter=*/false);
  }
  for (int i = 0; i < std::min<std::ptrdiff_t>(layer_->layer_param_.loss_weight_size(), std::ssize(top)); ++i) {
    layer_->set_loss(i, layer_->layer_param_.loss_weight(i));
  }
}

void HostedLayer::Reshape(const framework::Blobs& bottom, const framework::Blobs& top) {
  layer_->Reshape(bottoms_.For(bottom), tops_.For(top));
}

// Our own Forward_gpu and Backward_gpu lead to these too.
void HostedLayer::Forward_cpu(const framework::Blobs& bottom, const framework::Blobs& top) {
  const Blobs& tops = tops_.For(top);
  Caffe::mode() == Caffe::GPU ? layer_->Forward_gpu(bottoms_.For(bottom), tops)
                              : layer_->Forward_cpu(bottoms_.For(bottom), tops);
  for (const Blob<float>* blob : tops) blob->state().LoadForeignData();
}

void HostedLayer::Backward_cpu(const framework::Blobs& top, const std::vector<bool>& propagate_down,
                               const framework::Blobs& bottom) {
  for (int i = 0; i < std::ssize(blobs()); ++i) layer_->set_param_propagate_down(i, param_propagate_down(i));
  layer_->Backward(tops_.For(top), propagate_down, bottoms_.For(bottom));
}

void RegisterLayerType(const string& type, const LayerMaker& maker) {
  framework::RegisterLayer(
      type, [maker](const LayerParameter& param) { return std::make_shared<HostedLayer>(maker(param)); });
}

vector<string> LayerTypes() { return framework::LayerTypes(); }

std::shared_ptr<AnyLayer> MakeRegisteredLayer(const LayerParameter& param) {
  const auto hosted = std::dynamic_pointer_cast<HostedLayer>(framework::CreateLayer(param));
  return hosted ? hosted->layer() : nullptr;
}

bool HasPluginField(const LayerParameter& param, const char* name) {
  return std::ranges::any_of(param.plugin_field(),
                             [&](const caffe::PluginField& field) { return field.name() == name; });
}

const google::protobuf::Message& ReadPluginField(const LayerParameter& param, const char* name,
                                                 const google::protobuf::Message* defaults) {
  using Key = std::pair<const google::protobuf::Message*, std::string>;
  static std::mutex mutex;
  static auto& parsed = *new std::map<Key, std::unique_ptr<google::protobuf::Message>>;
  for (const caffe::PluginField& field : param.plugin_field()) {
    if (field.name() != name) continue;
    const std::scoped_lock lock(mutex);
    std::unique_ptr<google::protobuf::Message>& message = parsed[{defaults, field.message()}];
    if (message) return *message;
    std::unique_ptr<google::protobuf::Message> fresh(defaults->New());
    if (!fresh->ParseFromString(field.message()))
      throw Error(Text(name, " is damaged; check that the plugin belongs to this net"));
    message = std::move(fresh);
    return *message;
  }
  return *defaults;
}

}  // namespace caffe::detail
