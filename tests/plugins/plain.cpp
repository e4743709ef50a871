// The least that a plugin needs, and a layer of the kit that nvcc has not compiled.
#include <algorithm>

#include "framework/kit/activation_layer.hpp"

namespace {

using framework::Blobs;

// It serves the same numbers to whoever runs it, and says nothing of ranks.
class OnesLayer final : public framework::Layer {
  void Reshape(const Blobs& /*bottom*/, const Blobs& top) override { top[0]->Reshape({2, 3}); }
  void Forward_cpu(const Blobs& /*bottom*/, const Blobs& top) override {
    std::ranges::fill(top[0]->mutable_values(), 1);
  }
};
REGISTER_LAYER("Ones", OnesLayer);

struct Cube {
  HOST_DEVICE static framework::Reads backward_reads() { return framework::Reads::kBottom; }
  HOST_DEVICE static float Value(float x) { return x * x * x; }
  HOST_DEVICE static float Derivative(float x) { return 3 * x * x; }
};
using CubeLayer = framework::ActivationLayer<Cube>;
REGISTER_LAYER("Cube", CubeLayer);

}  // namespace
