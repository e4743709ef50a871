// Parameter has no bottoms, and copies one learned blob of the given shape to its top.
#include "framework/compute/copy.hpp"
#include "framework/kit/arithmetic.hpp"
#include "framework/kit/portable_layer.hpp"

namespace framework {
namespace {

class ParameterLayer final : public PortableLayer {
  Sharding sharding() override { return Sharding::kAnyBatch; }
  Arity arity() const override { return Arity::Exactly(0, 1); }
  Traits traits() const override { return {.backward_reads = Reads::kNothing, .replayable = true}; }

  void LayerSetUp(const Blobs& /*bottom*/, const Blobs& /*top*/) override {
    const caffe::ParameterParameter& fields = param().parameter_param();
    const auto& sizes = fields.shape().dim();
    AddParameter(Shape(sizes.begin(), sizes.end()),
                 fields.has_filler() ? std::optional(fields.filler()) : std::nullopt);
  }

  void Reshape(const Blobs& /*bottom*/, const Blobs& top) override { top[0]->ReshapeLike(*blobs()[0]); }

  void Forward(Device device, const Blobs& /*bottom*/, const Blobs& top) override {
    CopyData(device, *blobs()[0], *top[0]);
  }

  void Backward(Device device, const Blobs& top, const std::vector<bool>& /*propagate_down*/,
                const Blobs& /*bottom*/) override {
    float* gradient = blobs()[0]->mutable_diff(device);
    Launch(device, Elements{top[0]->count()},
           WeightedSum<float>{.out = gradient, .a = gradient, .b = top[0]->diff(device)});
  }
};
REGISTER_LAYER("Parameter", ParameterLayer);

}  // namespace
}  // namespace framework
