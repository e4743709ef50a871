// A layer made from a function of one element, for every device, type and layout. See elementwise_kernels.hpp.
#pragma once

#include <vector>

#include "framework/layers/activation/elementwise_kernels.hpp"
#include "framework/layers/portable_layer.hpp"

namespace framework {

template <class Function>
class Elementwise : public PortableLayer {
 public:
  Arity arity() const final { return Arity::Exactly(1, 1); }
  Traits traits() const final {
    return {.types = Types::kAny,
            .layouts = Layouts::kAny,
            .backward_reads = function_.backward_reads(),
            .in_place = true,
            .replayable = true};
  }

  void LayerSetUp(const Blobs& /*bottom*/, const Blobs& /*top*/) final { function_ = Parse(param()); }
  void Reshape(const Blobs& bottom, const Blobs& top) final { top[0]->ReshapeLike(*bottom[0]); }

 protected:
  // Checks the layer's fields and makes its function.
  virtual Function Parse(const caffe::LayerParameter& /*param*/) const { return {}; }

  void Forward(Device device, const Blobs& bottom, const Blobs& top) final {
    WithType(top[0]->format(device).type, [&]<class T>() {
      Launch(device, Elements{top[0]->count()},
             ApplyFunction<T, Function>{function_, bottom[0]->data<T>(device), top[0]->mutable_data<T>(device)});
    });
  }

  void Backward(Device device, const Blobs& top, const std::vector<bool>& /*propagate_down*/,
                const Blobs& bottom) final {
    WithType(top[0]->format(device).type, [&]<class T>() {
      const Reads reads = function_.backward_reads();
      const T* seen = reads == Reads::kNothing ? nullptr : (reads == Reads::kTop ? top : bottom)[0]->data<T>(device);
      Launch(device, Elements{top[0]->count()},
             ApplySlope<T, Function>{function_, seen, top[0]->diff<T>(device), bottom[0]->mutable_diff<T>(device)});
    });
  }

 private:
  Function function_{};
};

}  // namespace framework
