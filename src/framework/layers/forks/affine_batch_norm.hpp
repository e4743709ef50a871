// The base of the forks' layers that do the work of BatchNorm and Scale at once.
#pragma once

#include <memory>
#include <vector>

#include "framework/compute/batch_norm.hpp"
#include "framework/kit/portable_layer.hpp"
#include "framework/layers/stored_forms.hpp"

namespace framework {

class AffineBatchNormLayer : public PortableLayer, public AdaptsStoredLayer {
 public:
  Arity arity() const override { return Arity::Exactly(1, 1); }
  Traits traits() const final;
  Role role() const final { return param().top_size() == 1 ? Role{Normalization()} : Role{}; }
  void Reshape(const Blobs& bottom, const Blobs& top) override;

 protected:
  // Returns what the layer computes. Its averages have no weight, so `weight_sum` is to be one().
  virtual NormalizationRole Normalization() const = 0;

  void Forward(Device device, const Blobs& bottom, const Blobs& top) override;
  void Backward(Device device, const Blobs& top, const std::vector<bool>& propagate_down, const Blobs& bottom) final;

  // Returns a blob that is filled with `value`, and is neither saved nor learned.
  static std::unique_ptr<Blob> PrivateBlob(const Shape& shape, float value);
  Blob* one() const { return one_.get(); }
  Blob* blob(int index) const { return blobs()[index].get(); }

 private:
  BatchNormProblem Problem() const;

  std::unique_ptr<Blob> one_ = PrivateBlob({1}, 1);
  BatchNormalizer normalizer_;
};

}  // namespace framework
