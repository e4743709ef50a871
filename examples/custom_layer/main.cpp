// A program that defines a layer type of its own, and runs a net with it forward and backward.
#include <algorithm>
#include <iostream>
#include <vector>

#include "framework/net.hpp"

namespace {

using framework::Blobs;

class SquareLayer final : public framework::Layer {
  framework::Arity arity() const override { return framework::Arity::Exactly(1, 1); }

  void Reshape(const Blobs& bottom, const Blobs& top) override { top[0]->ReshapeLike(*bottom[0]); }

  void Forward_cpu(const Blobs& bottom, const Blobs& top) override {
    std::ranges::transform(bottom[0]->values(), top[0]->mutable_cpu_data(), [](float x) { return x * x; });
  }

  void Backward_cpu(const Blobs& top, const std::vector<bool>& propagate_down, const Blobs& bottom) override {
    if (!propagate_down[0]) return;
    std::ranges::transform(bottom[0]->values(), top[0]->gradients(), bottom[0]->mutable_cpu_diff(),
                           [](float x, float dy) { return 2 * x * dy; });
  }
};
REGISTER_LAYER("Square", SquareLayer);

constexpr char kNet[] = R"(
  force_backward: true
  layer { name: "input" type: "Input" top: "x" input_param { shape { dim: 3 } } }
  layer { name: "square" type: "Square" bottom: "x" top: "y" loss_weight: 1 }
)";

}  // namespace

int main() {
  framework::Net net(framework::ParseNet(kNet));
  std::ranges::copy(std::vector<float>{1, 2, 3}, net.blob("x").mutable_cpu_data());
  std::cout << "sum of squares: " << net.Forward() << "\ngradient:";
  net.Backward();
  for (const float slope : net.blob("x").gradients()) std::cout << ' ' << slope;
  std::cout << '\n';
}
