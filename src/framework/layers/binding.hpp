// The net's access to the private part of a layer: it attaches the layer's definition and context, and reads what the
// layer has declared about its parameters.
#pragma once

#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "framework/layer.hpp"

namespace framework {

class LayerBinding {
 public:
  using ParameterSlot = Layer::ParameterSlot;

  explicit LayerBinding(Layer& layer) : layer_(layer) {}

  // The net calls this before LayerSetUp.
  void Attach(caffe::LayerParameter param, Origin origin, std::shared_ptr<LayerContext> context) const {
    layer_.param_ = std::move(param);
    layer_.origin_ = std::move(origin);
    layer_.context_ = std::move(context);
  }
  void SetSeed(std::uint64_t seed) const { layer_.seed_ = seed; }
  // Frees the parameter values that are written in the prototxt, once they have been copied into the parameters.
  void ForgetWrittenBlobs() const { layer_.param_.clear_blobs(); }
  std::vector<ParameterSlot>& slots() const { return layer_.slots_; }

 private:
  Layer& layer_;
};

}  // namespace framework
