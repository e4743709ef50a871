// A plugin with the layer Snake: y = x + sin(a x)^2 / a, for a frequency a. Ziyin et al., 2020.
//
// It is written once, and runs on both devices, in fp32 and bf16, in either layout, and inside a CUDA graph.
#include <cmath>
#include <cstdint>
#include <vector>

#include "framework/kit/portable_layer.hpp"
#include "snake.pb.h"

namespace example {

using framework::Blobs;
using framework::Device;

// A kernel over Elements handles N neighbours at a time. It computes in fp32, whichever type T the blobs are stored in.
template <class T>
struct SnakeForward {
  float frequency;
  const T* x;
  T* y;

  template <int N>
  HOST_DEVICE void Run(std::int64_t i) const {
    const auto input = framework::Load<N>(x + i);
    framework::Store(y + i, framework::MakeLanes<N>([&](int j) {
                       const float wave = sinf(frequency * input[j]);
                       return input[j] + wave * wave / frequency;
                     }));
  }
};

template <class T>
struct SnakeBackward {
  float frequency;
  const T* x;
  const T* dy;
  T* dx;

  template <int N>
  HOST_DEVICE void Run(std::int64_t i) const {
    const auto input = framework::Load<N>(x + i);
    const auto gradient = framework::Load<N>(dy + i);
    framework::Store(
        dx + i, framework::MakeLanes<N>([&](int j) { return gradient[j] * (1 + sinf(2 * frequency * input[j])); }));
  }
};

class SnakeLayer final : public framework::PortableLayer {
  framework::Arity arity() const override { return framework::Arity::Exactly(1, 1); }

  framework::Traits traits() const override {
    return {.types = framework::Types::kAny,
            .layouts = framework::Layouts::kAny,
            .backward_reads = framework::Reads::kBottom,
            .in_place = true,
            .replayable = true};
  }

  void LayerSetUp(const Blobs& /*bottom*/, const Blobs& /*top*/) override {
    frequency_ = plugin_param<SnakeParameter>("snake_param").frequency();
    if (!(frequency_ > 0)) FailField("snake_param.frequency", " is ", frequency_, "; use more than 0");
  }

  void Reshape(const Blobs& bottom, const Blobs& top) override { top[0]->ReshapeLike(*bottom[0]); }

  void Forward(Device device, const Blobs& bottom, const Blobs& top) override {
    framework::WithType(top[0]->format(device).type, [&]<class T>() {
      framework::Launch(device, framework::Elements{top[0]->count()},
                        SnakeForward<T>{frequency_, bottom[0]->data<T>(device), top[0]->mutable_data<T>(device)});
    });
  }

  void Backward(Device device, const Blobs& top, const std::vector<bool>& /*propagate_down*/,
                const Blobs& bottom) override {
    framework::WithType(top[0]->format(device).type, [&]<class T>() {
      framework::Launch(device, framework::Elements{top[0]->count()},
                        SnakeBackward<T>{frequency_, bottom[0]->data<T>(device), top[0]->diff<T>(device),
                                         bottom[0]->mutable_diff<T>(device)});
    });
  }

  float frequency_ = 1;
};

REGISTER_LAYER("Snake", SnakeLayer);
REGISTER_LAYER_PARAMETER(snake_param, SnakeParameter);

}  // namespace example
