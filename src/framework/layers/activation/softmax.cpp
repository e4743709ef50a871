// Softmax turns scores into probabilities along one axis: y = exp(x) / sum exp(x). With `groups`, the values from
// `axis` on are cut into that many equal runs, and each run is normalised by itself.
#include "framework/layers/activation/softmax.hpp"

#include "framework/kit/portable_layer.hpp"

namespace framework {
namespace {

class SoftmaxLayer final : public PortableLayer {
  Arity arity() const override { return Arity::Exactly(1, 1); }
  Traits traits() const override { return {.backward_reads = Reads::kTop, .in_place = true, .replayable = true}; }

  void Reshape(const Blobs& bottom, const Blobs& top) override {
    const int axis = Axis("softmax_param.axis", param().softmax_param().axis(), *bottom[0]);
    lines_ = {bottom[0]->ExtentAround(axis, Device::kCpu)};
    if (param().softmax_param().has_groups()) {
      const std::int64_t groups = param().softmax_param().groups();
      const std::int64_t values = bottom[0]->count(axis);
      if (groups == 0 || values % groups != 0) {
        FailField("softmax_param.groups", " is ", groups, "; it has to divide the ", values, " values of each item");
      }
      lines_ = {{.outer = lines_.extent.outer * groups, .channels = values / groups}};
    }
    top[0]->ReshapeLike(*bottom[0]);
  }

  void Forward(Device device, const Blobs& bottom, const Blobs& top) override {
    Launch(device, lines_, Softmax{bottom[0]->data(device), top[0]->mutable_data(device)});
  }

  void Backward(Device device, const Blobs& top, const std::vector<bool>& /*propagate_down*/,
                const Blobs& bottom) override {
    Launch(device, lines_,
           SoftmaxGradient{top[0]->data(device), top[0]->diff(device), bottom[0]->mutable_diff(device)});
  }

  Lines lines_;
};
REGISTER_LAYER("Softmax", SoftmaxLayer);

}  // namespace
}  // namespace framework
