#include "framework/layer.hpp"

#include <utility>

#include "framework/layers/context.hpp"

namespace framework {

void Layer::Backward_cpu(const Blobs& /*top*/, const std::vector<bool>& /*propagate_down*/, const Blobs& /*bottom*/) {
  Fail(
      "the net needs this layer's gradient, but its type has no backward pass; "
      "set propagate_down: false for its bottoms, and lr_mult: 0 for its parameters");
}

void Layer::Attach(caffe::LayerParameter param, Origin origin, std::shared_ptr<LayerContext> context,
                   std::uint64_t seed) {
  param_ = std::move(param);
  origin_ = std::move(origin);
  context_ = std::move(context);
  seed_ = seed;
}

Blob& Layer::AddParameter(const Shape& shape, std::optional<caffe::FillerParameter> filler) {
  blobs_.push_back(std::make_shared<Blob>(shape));
  slots_.push_back({.filler = std::move(filler)});
  return *blobs_.back();
}

Blob& Layer::AddStatistic(const Shape& shape) {
  Blob& blob = AddParameter(shape);
  slots_.back().learnable = false;
  return blob;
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

void Layer::Throw(const Origin& origin, const std::string& message) const {
  Error error(message);
  error.BlameLayer(origin, name(), type());
  throw Error(error);
}

}  // namespace framework
