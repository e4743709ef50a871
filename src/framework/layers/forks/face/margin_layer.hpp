// The base of the inner products that give the label an angular margin. With theta the angle between w and x, the
// label's score is (lambda w x + |w| |x| psi(theta)) / (1 + lambda), and every other is w x.
//
// The bottoms are the features and the labels, and the tops are the scores and lambda.
#pragma once

#include <string>
#include <vector>

#include "framework/layers/forks/face/margin_kernels.hpp"
#include "framework/layers/forks/unit_rows.hpp"
#include "framework/layers/loss/classifier_layer.hpp"

namespace framework {

class MarginLayer : public ClassifierLayer {
 protected:
  // `message` is the name of the field that has the settings. With `is_spherical` the layer is SphereFace's.
  MarginLayer(const char* message, bool is_spherical) : message_(message), is_spherical_(is_spherical) {}

  virtual const caffe::MarginParameter& fields() const = 0;

 private:
  Arity arity() const final { return Arity::Exactly(2, 2); }
  Traits traits() const final { return {.backward_reads = Reads::kBottom, .replayable = !is_spherical_}; }
  double operations(const Blobs& /*bottom*/, const Blobs& top) const final {
    return 2 * static_cast<double>(top[0]->count() * features());
  }
  void LayerSetUp(const Blobs& bottom, const Blobs& top) final;
  void Reshape(const Blobs& bottom, const Blobs& top) final;
  void Forward(Device device, const Blobs& bottom, const Blobs& top) final;
  void Backward(Device device, const Blobs& top, const std::vector<bool>& propagate_down, const Blobs& bottom) final;

  Blob& weights() const { return *blobs()[0]; }
  std::int64_t items() const { return derivatives_.size(); }
  std::int64_t classes() const { return weights().shape(0); }
  std::int64_t features() const { return weights().shape(1); }

  std::string message_;
  bool is_spherical_;
  UnitRows unit_rows_;
  Array<MarginDerivatives> derivatives_;
};

}  // namespace framework
