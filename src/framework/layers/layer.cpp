// The default behaviour of Layer, and the helpers that it offers to derived classes.
#include "framework/layer.hpp"

#include <utility>

#include "framework/kit/context.hpp"
#include "framework/kit/role.hpp"

namespace framework {

void Layer::Backward_cpu(const Blobs& /*top*/, const std::vector<bool>& /*propagate_down*/, const Blobs& /*bottom*/) {
  Fail(
      "the net needs this layer's gradient, but its type has no backward pass; "
      "set propagate_down: false for its bottoms, and lr_mult: 0 for its parameters");
}

Role Layer::role() const { return {}; }

Sharding Layer::sharding() {
  if (!param_.bottom().empty()) return carried_state().empty() ? Sharding::kAnyBatch : Sharding::kInOrder;
  return source() != nullptr && source()->divisible() ? Sharding::kAnyBatch : Sharding::kImpossible;
}

Blob& Layer::AddParameter(const Shape& shape, std::optional<caffe::FillerParameter> filler) {
  blobs_.push_back(std::make_shared<Blob>(shape));
  slots_.push_back({.filler = std::move(filler)});
  return *blobs_.back();
}

Blob& Layer::AddStatistic(const Shape& shape, bool depends_on_batches, std::optional<caffe::FillerParameter> filler) {
  Blob& blob = AddParameter(shape, std::move(filler));
  slots_.back().learnable = false;
  slots_.back().averaged_over_ranks = depends_on_batches;
  return blob;
}

Operand Layer::OperandAt(int index) const {
  if (index >= std::ssize(blobs_)) return {};
  return {blobs_[index].get(), param_propagate_down(index)};
}

int Layer::Axis(std::string_view field, int axis, const Blob& blob) const {
  if (axis < -blob.num_axes() || axis >= blob.num_axes()) {
    FailField(field, " is ", axis, ", but the bottom's shape is ", ToString(blob.shape()), ", which has no such axis");
  }
  return blob.CanonicalAxis(axis);
}

std::string Layer::Describe(const Blobs& bottom, int index) const {
  return Text("bottom \"", param_.bottom(index), "\" (", ToString(bottom.at(index)->shape()), ')');
}

Workspace& Layer::workspace() const { return context_->workspace(); }

void Layer::ReadPluginParameter(std::string_view field, google::protobuf::Message& message) const {
  for (const caffe::PluginField& entry : param_.plugin_field()) {
    if (entry.name() == field && !message.ParseFromString(entry.message())) {
      FailField(field, " is no ", message.GetTypeName(), "; check that the plugin belongs to this net");
    }
  }
}

void Layer::Throw(const Origin& origin, const std::string& message) const {
  Error error(message);
  error.BlameLayer(origin, name(), type());
  throw Error(error);
}

}  // namespace framework
