// ContinuationIndicator gives the `cont` of a recurrent layer whose sequences all start in step 0: (T, N), 0 and
// then 1.
#include "framework/kit/arithmetic.hpp"
#include "framework/kit/portable_layer.hpp"

namespace framework {
namespace {

class ContinuationIndicatorLayer final : public PortableLayer {
  Sharding sharding() override { return Sharding::kAnyBatch; }
  Arity arity() const override { return {.max_bottoms = 1, .min_tops = 1, .max_tops = 1}; }
  Traits traits() const override { return {.backward_reads = Reads::kNothing, .replayable = true}; }
  bool HasGradient(int /*bottom*/) const override { return false; }

  void Reshape(const Blobs& /*bottom*/, const Blobs& top) override {
    const caffe::ContinuationIndicatorParameter& p = param().continuation_indicator_param();
    if (p.time_step() == 0 || p.batch_size() == 0)
      FailField("continuation_indicator_param", " needs a time_step and a batch_size of 1 or more");
    top[0]->Reshape({p.time_step(), p.batch_size()});
  }

  void Forward(Device device, const Blobs& /*bottom*/, const Blobs& top) override {
    float* flags = top[0]->mutable_data(device);
    Launch(device, Elements{top[0]->count()}, SetAll<float>{flags, 1});
    Launch(device, Elements{top[0]->shape(1)}, SetAll<float>{flags, 0});
  }
};
REGISTER_LAYER("ContinuationIndicator", ContinuationIndicatorLayer);

}  // namespace
}  // namespace framework
