// What a net gives a layer, and what it learns about the layer's parameters.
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

  // This comes before LayerSetUp.
  void Attach(caffe::LayerParameter param, Origin origin, std::shared_ptr<LayerContext> context) const {
    layer_.param_ = std::move(param);
    layer_.origin_ = std::move(origin);
    layer_.context_ = std::move(context);
  }
  void SetSeed(std::uint64_t seed) const { layer_.seed_ = seed; }
  // Frees the parameters' values that the prototxt holds, once they have been copied.
  void ForgetWrittenBlobs() const { layer_.param_.clear_blobs(); }
  std::vector<ParameterSlot>& slots() const { return layer_.slots_; }

 private:
  Layer& layer_;
};

}  // namespace framework
