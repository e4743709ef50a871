// Runs a layer that was written for Caffe inside one of our nets.
#pragma once

#include <deque>
#include <memory>
#include <vector>

#include "caffe/detail/any_layer.hpp"
#include "framework/layer.hpp"

namespace caffe::detail {

class HostedLayer final : public framework::Layer {
 public:
  explicit HostedLayer(std::shared_ptr<AnyLayer> layer) : layer_(std::move(layer)) {}

  const std::shared_ptr<AnyLayer>& layer() const { return layer_; }

 private:
  // The layer sees the same objects in every call, so it may keep pointers to them.
  class Wrappers {
   public:
    const Blobs& For(const framework::Blobs& blobs);

   private:
    std::deque<Blob<float>> owned_;
    Blobs pointers_;
  };

  framework::Arity arity() const override;
  bool is_loss() const override { return layer_->AutoTopBlobs(); }
  bool HasGradient(int bottom) const override { return layer_->AllowForceBackward(bottom); }

  void LayerSetUp(const framework::Blobs& bottom, const framework::Blobs& top) override;
  void Reshape(const framework::Blobs& bottom, const framework::Blobs& top) override;
  void Forward_cpu(const framework::Blobs& bottom, const framework::Blobs& top) override;
  void Backward_cpu(const framework::Blobs& top, const std::vector<bool>& propagate_down,
                    const framework::Blobs& bottom) override;

  std::shared_ptr<AnyLayer> layer_;
  Wrappers bottoms_;
  Wrappers tops_;
};

}  // namespace caffe::detail
