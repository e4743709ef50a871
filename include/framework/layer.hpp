// The contract between a layer and its net, and the registry of layer types.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "caffe.pb.h"
#include "framework/blob.hpp"
#include "framework/data_source.hpp"
#include "framework/error.hpp"
#include "framework/traits.hpp"

#ifndef FRAMEWORK_IN_TREE
#include "framework/interface_stamp.hpp"
#endif

namespace framework {

class LayerBinding;
class LayerContext;
class Workspace;
struct Operand;
struct Role;

// A layer overrides Reshape and Forward_cpu, and Backward_cpu if it has a gradient. That is enough for it to work in
// any net on either device: it gets private, plain fp32 blobs. The rest is optional.
class Layer {
 public:
  Layer() = default;
  Layer(const Layer&) = delete;
  Layer& operator=(const Layer&) = delete;
  virtual ~Layer() = default;

  // This is called once, to check param() and add parameters. The bottoms already have their shapes.
  virtual void LayerSetUp(const Blobs& /*bottom*/, const Blobs& /*top*/) {}
  // Checks the bottoms' shapes and sets the tops'. It is called before each forward pass, unless the traits say
  // otherwise.
  virtual void Reshape(const Blobs& bottom, const Blobs& top) = 0;

  // Backward overwrites the diffs of the bottoms that `propagate_down` marks, and adds to the parameters' diffs.
  virtual void Forward_cpu(const Blobs& bottom, const Blobs& top) = 0;
  virtual void Backward_cpu(const Blobs& top, const std::vector<bool>& propagate_down, const Blobs& bottom);
  // By default these run the CPU code.
  virtual void Forward_gpu(const Blobs& bottom, const Blobs& top) { Forward_cpu(bottom, top); }
  virtual void Backward_gpu(const Blobs& top, const std::vector<bool>& propagate_down, const Blobs& bottom) {
    Backward_cpu(top, propagate_down, bottom);
  }

  virtual Arity arity() const { return {}; }
  virtual Traits traits() const { return {}; }  // The net asks for these after the first Reshape.
  // Types::kAny and kCompute mean fp32 or bf16, and in an fp16 net fp32, unless this returns true.
  virtual bool takes_fp16() const { return false; }
  // Returns false for a bottom such as a label, which not even force_backward reaches.
  virtual bool HasGradient(int /*bottom*/) const { return true; }
  // A loss layer's first top is made if the prototxt has none, and has weight 1 unless the prototxt says otherwise.
  virtual bool is_loss() const { return false; }
  // Returns whether a bottom holds class numbers. An image that goes there is read as a mask.
  virtual bool TakesClasses(int /*bottom*/) const { return false; }
  // For a top of means, returns how many items each element has counted in the last pass. A test weights its batches by
  // that. An empty list means that every item of the batch counts. A list of another length than the top's is for a
  // score that knows the layer.
  virtual std::vector<float> CountedItems(int /*top*/) const { return {}; }
  // Says what the layer computes, if that is something that the planner can fuse. kit/role.hpp lists the roles.
  virtual Role role() const;

  // Returns the layer's extra GPU memory for the blobs' present shapes and formats. Only large arrays need counting.
  virtual Footprint footprint(const Blobs& /*bottom*/, const Blobs& /*top*/) const { return {}; }
  // Returns the number of multiplications and additions with the weights in one forward pass.
  virtual double operations(const Blobs& /*bottom*/, const Blobs& /*top*/) const { return 0; }

  virtual DataSource* source() { return nullptr; }
  // By default this follows from the layer's source if it has no bottoms, and otherwise from its carried state.
  virtual Sharding sharding();
  // Returns the values, other than parameters, that go from one forward pass to the next. Snapshots keep them.
  virtual std::span<Blob> carried_state() { return {}; }
  // Forgets what the layer carries from one forward pass to the next.
  virtual void ResetState() {}

  // Returns the message for a value that the index guard `what` has refused, or nothing for the standard message.
  virtual std::optional<std::string> DescribeFault(std::string_view /*what*/, const std::string& /*value*/,
                                                   int /*position*/) const {
    return std::nullopt;
  }

  const caffe::LayerParameter& param() const { return param_; }
  // Returns the message in a field that REGISTER_LAYER_PARAMETER has added, or its defaults if the prototxt leaves it
  // out.
  template <class Message>
  Message plugin_param(std::string_view field) const {
    Message message;
    ReadPluginParameter(field, message);
    return message;
  }
  const std::string& name() const { return param_.name(); }
  const std::string& type() const { return param_.type(); }
  caffe::Phase phase() const { return param_.phase(); }
  const Origin& origin() const { return origin_; }

  // Returns the parameters. The net fills them once all its layers are set up.
  const std::vector<std::shared_ptr<Blob>>& blobs() const { return blobs_; }
  // Returns whether the backward pass has to compute the gradient of a parameter.
  bool param_propagate_down(int index) const { return slots_.at(index).propagate_down; }
  // Returns false for a statistic, which solvers leave alone.
  bool is_learnable(int index) const { return slots_.at(index).learnable; }
  // Returns the key of the layer's random numbers, which is derived from the net's seed.
  std::uint64_t seed() const { return seed_; }

  // Throws an Error that names the file, the line and this layer.
  template <class... Parts>
  [[noreturn]] void Fail(const Parts&... parts) const {
    Throw(origin_, Text(parts...));
  }
  // Throws at the line of a field, whose path starts the message: FailField("elu_param.alpha", " is ", alpha).
  template <class... Parts>
  [[noreturn]] void FailField(std::string_view path, const Parts&... parts) const {
    Throw(origin_.Field(path), Text(path, parts...));
  }

 protected:
  // Adds a parameter, which starts at zero if it has no filler.
  Blob& AddParameter(const Shape& shape, std::optional<caffe::FillerParameter> filler = std::nullopt);
  // Adds a blob that is saved with the parameters, but that solvers leave alone. Ranks average it after each iteration
  // if it depends on the batches that a rank has seen.
  Blob& AddStatistic(const Shape& shape, bool depends_on_batches = true,
                     std::optional<caffe::FillerParameter> filler = std::nullopt);
  // Describes a parameter for role(). An index past the last parameter gives an absent operand.
  Operand OperandAt(int index) const;

  // Returns the axis of `blob` that a field names, counted from the start. Throws if there is no such axis.
  int Axis(std::string_view field, int axis, const Blob& blob) const;
  // Returns a text for messages, such as: bottom "conv1" (2 x 3 x 5).
  std::string Describe(const Blobs& bottom, int index) const;

  LayerContext& context() const { return *context_; }
  Workspace& workspace() const;

 private:
  friend class LayerBinding;

  struct ParameterSlot {
    std::optional<caffe::FillerParameter> filler;
    bool learnable = true;
    bool propagate_down = true;
    bool averaged_over_ranks = false;
  };

  void ReadPluginParameter(std::string_view field, google::protobuf::Message& message) const;
  [[noreturn]] void Throw(const Origin& origin, const std::string& message) const;

  caffe::LayerParameter param_;
  Origin origin_;
  std::shared_ptr<LayerContext> context_;
  std::uint64_t seed_ = 0;
  std::vector<std::shared_ptr<Blob>> blobs_;
  std::vector<ParameterSlot> slots_;
};

using LayerFactory = std::function<std::shared_ptr<Layer>(const caffe::LayerParameter&)>;

// Adds a layer type, or replaces one.
void RegisterLayer(const std::string& type, LayerFactory factory);
std::vector<std::string> LayerTypes();  // The names are sorted.
// Returns a new layer of param.type(), which is not yet part of a net. Throws if the type is unknown.
std::shared_ptr<Layer> CreateLayer(const caffe::LayerParameter& param);

template <class LayerClass>
struct LayerRegistration {
  explicit LayerRegistration(const char* type) noexcept {
    RegisterLayer(type, [](const caffe::LayerParameter&) { return std::make_shared<LayerClass>(); });
  }
};

// Use this at namespace scope, as in REGISTER_LAYER("ELU", ELULayer);
#define REGISTER_LAYER(type, LayerClass) \
  const ::framework::LayerRegistration<LayerClass> kRegistrationOf##LayerClass { type }

// Lets a prototxt's layers have a field of this name and message type, which the schema lacks.
void RegisterLayerParameter(const std::string& field, const google::protobuf::Descriptor& type);

template <class Message>
struct LayerParameterRegistration {
  explicit LayerParameterRegistration(const char* field) noexcept {
    RegisterLayerParameter(field, *Message::descriptor());
  }
};

// Use this at namespace scope, as in REGISTER_LAYER_PARAMETER(snake_param, SnakeParameter);
#define REGISTER_LAYER_PARAMETER(field, Message) \
  const ::framework::LayerParameterRegistration<Message> kRegistrationOf##field { #field }

}  // namespace framework
