// A layer made from a function of one element, for every device, type and layout. kit/activation.hpp says what
// a function is.
#pragma once

#include <concepts>
#include <vector>

#include "framework/kit/activation_kernels.hpp"
#include "framework/kit/portable_layer.hpp"
#include "framework/kit/role.hpp"

namespace framework {

template <class Function>
class ActivationLayer : public PortableLayer {
 public:
  Arity arity() const final { return Arity::Exactly(1, 1); }
  Traits traits() const final {
    return {.types = Types::kAny,
            .layouts = Layouts::kAny,
            .backward_reads = function_.backward_reads(),
            .in_place = true,
            .replayable = true};
  }

  // Fused kernels know the library's functions alone. A layer with another one runs by itself.
  Role role() const final {
    if constexpr (std::constructible_from<Activation, Function>) return {ActivationRole{Activation(function_)}};
    return {};
  }

  bool HasGradient(int /*bottom*/) const final {
    if constexpr (requires { Function::kHasGradient; }) return Function::kHasGradient;
    return true;
  }

  void LayerSetUp(const Blobs& /*bottom*/, const Blobs& /*top*/) final {
    if constexpr (requires { Function::From(*this); }) function_ = Function::From(*this);
  }
  void Reshape(const Blobs& bottom, const Blobs& top) final { top[0]->ReshapeLike(*bottom[0]); }

 protected:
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
      Launch(
          device, Elements{top[0]->count()},
          ApplyDerivative<T, Function>{function_, seen, top[0]->diff<T>(device), bottom[0]->mutable_diff<T>(device)});
    });
  }

 private:
  Function function_{};
};

}  // namespace framework
