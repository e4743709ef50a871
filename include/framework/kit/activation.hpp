// Functions of one element, and the one type that stands for any of the library's in a fused kernel.
//
// An activation function is a small struct with these members, of which any may be static:
//
//   HOST_DEVICE float Value(float x) const;
//   HOST_DEVICE Reads backward_reads() const;        // kBottom, kTop or kNothing.
//   HOST_DEVICE float Derivative(float seen) const;  // `seen` is x, y or anything, as backward_reads() says.
//   static Function From(const auto& layer);         // Optional: reads and checks the layer's fields.
//   static constexpr bool kHasGradient = false;      // Optional.
//   static constexpr bool kIsCommon = true;          // Optional: fused kernels inline it, where others cost a call.
//
// Reading y lets a layer overwrite its input. Each file in kit/activations/ holds one function, in a struct that is
// named like the file and gives its layer's type as kLayerType. The build lists the files, so that a new one is
// registered, gets its GPU kernels and is fused with no other change.
#pragma once

#include <concepts>
#include <cstdint>
#include <optional>

#include "framework/kit/activation_list.hpp"
#include "framework/kit/lanes.hpp"

namespace framework {

// Returns the derivative at x, for a kernel that has not kept y.
template <class Function>
HOST_DEVICE float DerivativeAtInput(const Function& function, float x) {
  return function.Derivative(function.backward_reads() == Reads::kTop ? function.Value(x) : x);
}

template <class Function>
concept CommonFunction = Function::kIsCommon;

// Any one of the library's functions. By default it is the identity, as a ReLU whose negative slope is 1.
class Activation {
 public:
  Activation() : Activation(activations::Relu{.negative_slope = 1}) {}
#define FRAMEWORK_CONSTRUCT(Function, name) \
  explicit Activation(const activations::Function& function) : kind_(Kind::k##Function), name##_(function) {}
  FRAMEWORK_ACTIVATIONS(FRAMEWORK_CONSTRUCT)
#undef FRAMEWORK_CONSTRUCT

  // Returns the function if it is a ReLU. Kernels have a faster version for ReLU, and cuDNN and oneDNN are given no
  // other.
  std::optional<activations::Relu> relu() const { return kind_ == Kind::kRelu ? std::optional(relu_) : std::nullopt; }
  bool is_identity() const { return kind_ == Kind::kRelu && relu_.negative_slope == 1; }
  Reads backward_reads() const {
    return is_identity() ? Reads::kNothing : Visit([](const auto& function) { return function.backward_reads(); });
  }

  HOST_DEVICE float Value(float x) const { return Values(*this, Lanes<1>{{x}})[0]; }
  HOST_DEVICE float DerivativeAt(float x) const { return DerivativesAtInput(*this, Lanes<1>{{x}})[0]; }

  // These choose the function once for all the lanes.
  template <int N>
  HOST_DEVICE static Lanes<N> Values(const Activation& activation, const Lanes<N>& x) {
    return activation.Map<Result::kValue>(x);
  }
  template <int N>
  HOST_DEVICE static Lanes<N> Derivatives(const Activation& activation, const Lanes<N>& seen) {
    return activation.Map<Result::kDerivative>(seen);
  }
  template <int N>
  HOST_DEVICE static Lanes<N> DerivativesAtInput(const Activation& activation, const Lanes<N>& x) {
    return activation.Map<Result::kDerivativeAtInput>(x);
  }

  // Calls `visitor` with the function, as its own type.
  template <class Visitor>
  HOST_DEVICE auto Visit(const Visitor& visitor) const -> decltype(visitor(activations::Relu{})) {
    switch (kind_) {
#define FRAMEWORK_VISIT(Function, name) \
  case Kind::k##Function:               \
    return visitor(name##_);
      FRAMEWORK_ACTIVATIONS(FRAMEWORK_VISIT)
#undef FRAMEWORK_VISIT
    }
    __builtin_unreachable();
  }

 private:
#define FRAMEWORK_ENUMERATE(Function, name) k##Function,
  enum class Kind : std::uint8_t { FRAMEWORK_ACTIVATIONS(FRAMEWORK_ENUMERATE) };
#undef FRAMEWORK_ENUMERATE

  enum class Result : std::uint8_t { kValue, kDerivative, kDerivativeAtInput };

  template <Result kResult, class Function, int N>
  HOST_DEVICE static Lanes<N> MapWith(const Function& f, const Lanes<N>& x) {
    return MakeLanes<N>([&](int j) {
      if (kResult == Result::kValue) return f.Value(x[j]);
      return kResult == Result::kDerivative ? f.Derivative(x[j]) : DerivativeAtInput(f, x[j]);
    });
  }

  template <Result kResult, int N>
  HOST_DEVICE_OUT_OF_LINE static Lanes<N> MapWithAny(Activation activation, Lanes<N> x) {
    return activation.Visit([&](const auto& f) { return MapWith<kResult>(f, x); });
  }

  template <Result kResult, int N>
  HOST_DEVICE Lanes<N> Map(const Lanes<N>& x) const {
#define FRAMEWORK_MAP_INLINE(Function, name)                             \
  if constexpr (N > 1 && CommonFunction<activations::Function>) {        \
    if (kind_ == Kind::k##Function) return MapWith<kResult>(name##_, x); \
  }
    FRAMEWORK_ACTIVATIONS(FRAMEWORK_MAP_INLINE)
#undef FRAMEWORK_MAP_INLINE
    return MapWithAny<kResult>(*this, x);
  }

  Kind kind_;
  union {
#define FRAMEWORK_HOLD(Function, name) activations::Function name##_;
    FRAMEWORK_ACTIVATIONS(FRAMEWORK_HOLD)
#undef FRAMEWORK_HOLD
  };
};

// A fused kernel is a template on its function, which is either a ReLU or an Activation. This calls `launch` with the
// one that suits, and the functions below apply either to a kernel's lanes.
template <class Launcher>
void WithFunction(const Activation& activation, const Launcher& launch) {
  if (const std::optional<activations::Relu> relu = activation.relu()) {
    launch(*relu);
  } else {
    launch(activation);
  }
}

template <class Function, int N>
HOST_DEVICE Lanes<N> ValuesOf(const Function& function, const Lanes<N>& x) {
  if constexpr (std::same_as<Function, Activation>) {
    return Activation::Values(function, x);
  } else {
    return MakeLanes<N>([&](int j) { return function.Value(x[j]); });
  }
}

template <class Function, int N>
HOST_DEVICE Lanes<N> DerivativesOf(const Function& function, const Lanes<N>& seen) {
  if constexpr (std::same_as<Function, Activation>) {
    return Activation::Derivatives(function, seen);
  } else {
    return MakeLanes<N>([&](int j) { return function.Derivative(seen[j]); });
  }
}

}  // namespace framework
