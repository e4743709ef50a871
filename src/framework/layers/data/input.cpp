// Input declares blobs that the net's user fills. It computes nothing on either device.
#include "framework/core/units.hpp"
#include "framework/io/blob_proto.hpp"
#include "framework/kit/role.hpp"
#include "framework/layer.hpp"

namespace framework {
namespace {

class InputLayer final : public Layer {
  Role role() const override { return {InputRole{}}; }
  Sharding sharding() override { return Sharding::kInOrder; }
  Arity arity() const override { return {.max_bottoms = 0, .min_tops = 1}; }

  void LayerSetUp(const Blobs& /*bottom*/, const Blobs& top) override {
    const auto& shapes = param().input_param().shape();
    if (shapes.size() > 1 && shapes.size() != std::ssize(top)) {
      FailField("input_param.shape", " is given ", shapes.size(), " times for ", Plural(std::ssize(top), "top"),
                "; give one for all, or one for each");
    }
    for (int i = 0; i < std::ssize(top) && !shapes.empty(); ++i) top[i]->Reshape(ToShape(shapes[i % shapes.size()]));
  }

  void Reshape(const Blobs& /*bottom*/, const Blobs& /*top*/) override {}
  void Forward_cpu(const Blobs& /*bottom*/, const Blobs& /*top*/) override {}
};
REGISTER_LAYER("Input", InputLayer);

}  // namespace
}  // namespace framework
