// Scale computes y = scale x, and with `bias_term` adds a learned bias of the scale's shape. The scale is a parameter
// or a second bottom, and is broadcast as broadcast_layer.hpp says.
#include "framework/compute/copy.hpp"
#include "framework/kit/arithmetic.hpp"
#include "framework/kit/role.hpp"
#include "framework/layers/arithmetic/broadcast_layer.hpp"
#include "framework/layers/filler.hpp"
#include "framework/layers/forks/clamp.hpp"

namespace framework {
namespace {

class ScaleLayer final : public BroadcastLayer {
  Traits traits() const override {
    return TraitsReading(param().bottom_size() == 2 || param_propagate_down(0) ? Reads::kBottom : Reads::kNothing);
  }

  Role role() const override {
    return per_channel() && !has_bounds() ? Role{ChannelAffineRole{OperandAt(0), OperandAt(1)}} : Role{};
  }

  void LayerSetUp(const Blobs& bottom, const Blobs& /*top*/) override {
    const caffe::ScaleParameter& p = param().scale_param();
    const Shape shape = SetUpOperand("scale_param", p.axis(), p.num_axes(), bottom);
    if (has_bounds() && (bottom.size() == 2 || !(p.min_value() <= p.max_value()))) {
      FailField("scale_param.min_value",
                " and max_value bound a learned scale; give one bottom, and the lower bound first");
    }
    if (bottom.size() == 1) AddParameter(shape, p.has_filler() ? p.filler() : ConstantFiller(1));
    if (p.bias_term()) AddParameter(shape, p.bias_filler());
  }

  void Forward(Device device, const Blobs& bottom, const Blobs& top) override {
    if (const caffe::ScaleParameter& p = param().scale_param(); has_bounds()) {
      Launch(device, Indices{blobs()[0]->count()},
             ClampValues{blobs()[0]->mutable_data(device), p.min_value(), p.max_value()});
    }
    WithType(top[0]->format(device).type, [&]<class T>() {
      Launch(device, DomainOf(*top[0], device),
             ScaleAndShift<T>{bottom[0]->data<T>(device), BroadcastOperand(bottom).data(device),
                              has_bias() ? blobs().back()->data(device) : nullptr, top[0]->mutable_data<T>(device)});
    });
  }

  void Backward(Device device, const Blobs& top, const std::vector<bool>& propagate_down,
                const Blobs& bottom) override {
    Blob& scale = BroadcastOperand(bottom);
    const bool for_scale = bottom.size() == 2 ? propagate_down[1] : param_propagate_down(0);
    const bool for_bias = has_bias() && param_propagate_down(static_cast<int>(blobs().size()) - 1);
    if (for_scale && bottom.size() == 2) Fill(device, *scale.diff_buffer(), 0);

    const Channels domain = DomainOf(*top[0], device);
    WithType(top[0]->format(device).type, [&]<class T>() {
      const T* dy = top[0]->diff<T>(device);
      T* dx = propagate_down[0] ? bottom[0]->mutable_diff<T>(device) : nullptr;
      const ScaleAndShiftGradients<T> sums{{},
                                           dy,
                                           for_scale ? bottom[0]->data<T>(device) : nullptr,
                                           for_scale ? scale.mutable_diff(device) : nullptr,
                                           for_bias ? blobs().back()->mutable_diff(device) : nullptr};
      if (dx == nullptr) {
        Launch(device, ChannelSums::Over(domain, workspace()), sums);
      } else if (for_scale || for_bias) {
        Launch(device, ChannelSums::Over(domain, workspace()), ScaleAndShiftBackward<T>{sums, scale.data(device), dx});
      } else {
        Launch(device, domain, ScaleAndShift<T>{dy, scale.data(device), nullptr, dx});
      }
    });
  }

  bool has_bounds() const { return param().scale_param().has_min_value() || param().scale_param().has_max_value(); }
  bool has_bias() const { return param().scale_param().bias_term(); }
};
REGISTER_LAYER("Scale", ScaleLayer);

}  // namespace
}  // namespace framework
