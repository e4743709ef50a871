// The base of Region and Yolo, which activate the output of a detector's last convolution. The top has the bottom's
// shape. Neither layer has a gradient, because the losses read the convolution's output directly.
#pragma once

#include "framework/families/darknet/layers/head_fields.hpp"
#include "framework/kit/portable_layer.hpp"

namespace framework::darknet::yolo {

class HeadLayer : public PortableLayer {
  Arity arity() const final { return Arity::Exactly(1, 1); }
  Traits traits() const final { return {.backward_reads = Reads::kNothing, .replayable = true}; }
  bool HasGradient(int /*bottom*/) const final { return false; }

  void Reshape(const Blobs& bottom, const Blobs& top) final {
    head_.Fit(*this, *bottom[0], Describe(bottom, 0));
    top[0]->ReshapeLike(*bottom[0]);
  }

 protected:
  HeadFields& head() { return head_; }

 private:
  HeadFields head_;
};

}  // namespace framework::darknet::yolo
