// Runs one of our layers on a program's blobs.
#include <algorithm>

#include "caffe/detail/any_layer.hpp"
#include "compat/caffe/blob_state.hpp"
#include "framework/compute/copy.hpp"
#include "framework/layer.hpp"

namespace caffe::detail {
namespace {

using framework::Text;

// The layer gets a net in which each bottom is an input. Its loss weight comes through its top's diff.
framework::NetDefinition NetAround(LayerParameter layer, const Blobs& bottom, std::size_t tops) {
  framework::NetDefinition net;
  net.param.set_force_backward(true);
  net.param.mutable_state()->set_phase(layer.phase());
  for (auto* list : {layer.mutable_bottom(), layer.mutable_top()}) list->Clear();
  for (auto* rules : {layer.mutable_include(), layer.mutable_exclude()}) rules->Clear();
  layer.clear_loss_weight();
  layer.clear_propagate_down();
  for (const Blob<float>* blob : bottom) {
    LayerParameter& input = *net.param.add_layer();
    input.set_type("Input");
    input.set_name(Text("bottom ", layer.bottom_size()));
    input.add_top(input.name());
    input.mutable_input_param()->add_shape()->mutable_dim()->Add(blob->shape().begin(), blob->shape().end());
    layer.add_bottom(input.name());
  }
  for (std::size_t i = 0; i < tops; ++i) layer.add_top(Text("top ", i));
  *net.param.add_layer() = std::move(layer);
  return net;
}

}  // namespace

struct LoneLayer::State {
  explicit State(framework::NetDefinition definition) : net(std::move(definition), {.plan = {.optimize = false}}) {}

  framework::Blob& bottom(std::size_t index) const { return net.blob(Text("bottom ", index)); }
  framework::Blob& top(std::size_t index) const { return net.blob(Text("top ", index)); }

  framework::Net net;
  vector<std::shared_ptr<Blob<float>>> parameters;
};

LoneLayer::LoneLayer(const LayerParameter& param, const Blobs& bottom, const Blobs& top)
    : state_(std::make_unique<State>(NetAround(param, bottom, top.size()))) {
  for (const auto& blob : state_->net.layers().back()->blobs()) {
    state_->parameters.emplace_back(std::make_shared<Blob<float>>())->state().Bind(blob, /*is_parameter=*/true);
  }
}

LoneLayer::~LoneLayer() = default;

const vector<std::shared_ptr<Blob<float>>>& LoneLayer::parameters() const { return state_->parameters; }

void LoneLayer::Reshape(const Blobs& bottom, const Blobs& top) {
  for (std::size_t i = 0; i < bottom.size(); ++i) state_->bottom(i).ReshapeLike(EngineOf(*bottom[i]));
  state_->net.Reshape();
  for (std::size_t i = 0; i < top.size(); ++i) EngineOf(*top[i]).ReshapeLike(state_->top(i));
}

void LoneLayer::Forward(const Blobs& bottom, const Blobs& top) {
  const framework::Device device = framework::CurrentDevice();
  // An outer layer may have made its parameters ours, and then a net has given them other storage.
  const auto& own = state_->net.layers().back()->blobs();
  for (std::size_t i = 0; i < own.size(); ++i) {
    own[i]->ShareData(EngineOf(*state_->parameters[i]));
    own[i]->ShareDiff(EngineOf(*state_->parameters[i]));
  }
  for (std::size_t i = 0; i < bottom.size(); ++i) {
    bottom[i]->state().LoadForeignData();
    CopyData(device, EngineOf(*bottom[i]), state_->bottom(i));
  }
  state_->net.Forward();
  for (std::size_t i = 0; i < top.size(); ++i) {
    EngineOf(*top[i]).ReshapeLike(state_->top(i));
    CopyData(device, state_->top(i), EngineOf(*top[i]));
  }
}

void LoneLayer::Backward(const Blobs& top, const vector<bool>& propagate_down, const Blobs& bottom) {
  const framework::Device device = framework::CurrentDevice();
  for (std::size_t i = 0; i < top.size(); ++i) CopyDiff(device, EngineOf(*top[i]), state_->top(i));
  state_->net.Backward();
  for (std::size_t i = 0; i < bottom.size(); ++i) {
    if (propagate_down[i]) CopyDiff(device, state_->bottom(i), EngineOf(*bottom[i]));
  }
}

}  // namespace caffe::detail
