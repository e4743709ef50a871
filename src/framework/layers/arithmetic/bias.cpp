// Bias computes y = x + bias. The bias is a parameter or a second bottom, and is broadcast as broadcast_layer.hpp says.

#include "framework/compute/copy.hpp"
#include "framework/kit/arithmetic.hpp"
#include "framework/kit/role.hpp"
#include "framework/layers/arithmetic/broadcast_layer.hpp"

namespace framework {
namespace {

class BiasLayer final : public BroadcastLayer {
  Traits traits() const override { return TraitsReading(Reads::kNothing); }

  Role role() const override { return per_channel() ? Role{ChannelAffineRole{.shift = OperandAt(0)}} : Role{}; }

  void LayerSetUp(const Blobs& bottom, const Blobs& /*top*/) override {
    const caffe::BiasParameter& p = param().bias_param();
    const Shape shape = SetUpOperand("bias_param", p.axis(), p.num_axes(), bottom);
    if (bottom.size() == 1) AddParameter(shape, p.filler());
  }

  void Forward(Device device, const Blobs& bottom, const Blobs& top) override {
    WithType(top[0]->format(device).type, [&]<class T>() {
      Launch(device, DomainOf(*top[0], device),
             ScaleAndShift<T>{bottom[0]->data<T>(device), nullptr, BroadcastOperand(bottom).data(device),
                              top[0]->mutable_data<T>(device)});
    });
  }

  void Backward(Device device, const Blobs& top, const std::vector<bool>& propagate_down,
                const Blobs& bottom) override {
    if (bottom.size() == 2 ? propagate_down[1] : param_propagate_down(0)) {
      if (bottom.size() == 2) Fill(device, *bottom[1]->diff_buffer(), 0);
      WithType(top[0]->format(device).type, [&]<class T>() {
        Launch(device, ChannelSums::Over(DomainOf(*top[0], device), workspace()),
               ScaleAndShiftGradients<T>{
                   {}, top[0]->diff<T>(device), nullptr, nullptr, BroadcastOperand(bottom).mutable_diff(device)});
      });
    }
    if (propagate_down[0]) CopyDiff(device, *top[0], *bottom[0]);
  }
};
REGISTER_LAYER("Bias", BiasLayer);

}  // namespace
}  // namespace framework
