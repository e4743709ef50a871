// BlockGradient copies its bottom, and passes no gradient back.
#include "framework/compute/copy.hpp"
#include "framework/kit/portable_layer.hpp"

namespace framework::mxnet {
namespace {

class BlockGradientLayer final : public PortableLayer {
  Arity arity() const override { return Arity::Exactly(1, 1); }
  Traits traits() const override {
    return {.types = Types::kAny, .layouts = Layouts::kAny, .backward_reads = Reads::kNothing, .replayable = true};
  }
  bool HasGradient(int /*bottom*/) const override { return false; }

  void Reshape(const Blobs& bottom, const Blobs& top) override { top[0]->ReshapeLike(*bottom[0]); }
  void Forward(Device device, const Blobs& bottom, const Blobs& top) override { CopyData(device, *bottom[0], *top[0]); }
};
REGISTER_LAYER("BlockGradient", BlockGradientLayer);

}  // namespace
}  // namespace framework::mxnet
