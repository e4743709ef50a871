// A minimal plugin. It also has a layer that is written with the kit, but not compiled by nvcc.
#include <algorithm>

#include "framework/kit/activation_layer.hpp"

namespace {

using framework::Blobs;

// A data layer that serves the same numbers to every rank, and does not declare how it is sharded.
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
