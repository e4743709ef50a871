// Silence consumes blobs, so that they are not outputs of the net. Their gradients are zero.
#include "framework/compute/copy.hpp"
#include "framework/kit/portable_layer.hpp"

namespace framework {
namespace {

class SilenceLayer final : public PortableLayer {
  Arity arity() const override { return {.min_bottoms = 1, .max_tops = 0}; }
  Traits traits() const override {
    return {.types = Types::kAny, .layouts = Layouts::kAny, .backward_reads = Reads::kNothing, .replayable = true};
  }

  void Reshape(const Blobs& /*bottom*/, const Blobs& /*top*/) override {}
  void Forward(Device /*device*/, const Blobs& /*bottom*/, const Blobs& /*top*/) override {}

  void Backward(Device device, const Blobs& /*top*/, const std::vector<bool>& propagate_down,
                const Blobs& bottom) override {
    for (std::size_t i = 0; i < bottom.size(); ++i) {
      if (propagate_down[i]) Fill(device, *bottom[i]->diff_buffer(), 0);
    }
  }
};
REGISTER_LAYER("Silence", SilenceLayer);

}  // namespace
}  // namespace framework
