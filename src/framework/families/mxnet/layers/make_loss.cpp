// MakeLoss is the sum of its bottom, divided by 1, by the number of rows along the last axis, or by the number of
// elements above a threshold. That divisor counts as a constant.
#include "framework/families/mxnet/layers/make_loss.hpp"

#include "framework/kit/array.hpp"
#include "framework/kit/portable_layer.hpp"
#include "framework/kit/total.hpp"

namespace framework::mxnet {
namespace {

class MakeLossLayer final : public PortableLayer {
  Arity arity() const override { return Arity::Exactly(1, 1); }
  Traits traits() const override { return {.backward_reads = Reads::kNothing, .replayable = true}; }
  bool is_loss() const override { return true; }

  void Reshape(const Blobs& /*bottom*/, const Blobs& top) override { top[0]->Reshape({}); }

  void Forward(Device device, const Blobs& bottom, const Blobs& top) override {
    const caffe::MakeLossParameter& fields = param().make_loss_param();
    const Blob& x = *bottom[0];
    const auto rows = Max<std::int64_t>(x.count(0, Max(x.num_axes() - 1, 0)), 1);
    const std::int64_t divisor = fields.normalization() == caffe::MakeLossParameter::ROWS   ? rows
                                 : fields.normalization() == caffe::MakeLossParameter::NONE ? 1
                                                                                            : 0;
    AddUp(device, workspace(), x.count(),
          MakeLossTerms{x.data(device), fields.valid_threshold(), static_cast<float>(divisor),
                        top[0]->mutable_data(device), divisor_.Overwrite(device)});
  }

  void Backward(Device device, const Blobs& top, const std::vector<bool>& /*propagate_down*/,
                const Blobs& bottom) override {
    Launch(device, Elements{bottom[0]->count()},
           MakeLossGradient{top[0]->diff(device), divisor_.Read(device), bottom[0]->mutable_diff(device)});
  }

  Array<float> divisor_{1};
};
REGISTER_LAYER("MakeLoss", MakeLossLayer);

}  // namespace
}  // namespace framework::mxnet
