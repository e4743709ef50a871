// Untrainable stops a net from being built, and gives its reason. A translation puts it into the TRAIN phase where it
// cannot train a net as the file asks, so that the TEST phase still works. It never runs, on either device.
#include "framework/layer.hpp"

namespace framework::darknet {
namespace {

class UntrainableLayer final : public Layer {
  void LayerSetUp(const Blobs& /*bottom*/, const Blobs& /*top*/) override {
    Fail(param().untrainable_param().reason());
  }
  void Reshape(const Blobs& /*bottom*/, const Blobs& /*top*/) override {}
  void Forward_cpu(const Blobs& /*bottom*/, const Blobs& /*top*/) override {}
};
REGISTER_LAYER("Untrainable", UntrainableLayer);

}  // namespace
}  // namespace framework::darknet
