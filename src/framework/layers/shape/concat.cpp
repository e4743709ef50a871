// Concat joins its bottoms along one axis. All their other axes have to match.
#include "framework/compute/joiner.hpp"
#include "framework/kit/role.hpp"
#include "framework/layers/shape/joining_layer.hpp"

namespace framework {
namespace {

class ConcatLayer final : public JoiningLayer {
  Arity arity() const override { return {.min_bottoms = 1, .min_tops = 1, .max_tops = 1}; }
  Role role() const override {
    return axis_ == 1 && param().concat_param().axis() == 1 ? Role{ChannelConcatRole{}} : Role{};
  }

  void Reshape(const Blobs& bottom, const Blobs& top) override {
    const caffe::ConcatParameter& p = param().concat_param();
    axis_ = ChosenAxis("concat_param", p, "concat_dim", p.has_concat_dim(), p.concat_dim(), *bottom[0]);
    Shape joined = bottom[0]->shape();
    for (int i = 1; i < std::ssize(bottom); ++i) {
      Shape shape = bottom[i]->shape();
      if (shape.size() == joined.size()) shape[axis_] = joined[axis_] += shape[axis_];
      if (shape != joined) {
        Fail(Describe(bottom, i), " cannot be joined to ", Describe(bottom, 0), " along axis ", axis_,
             "; every other axis has to match");
      }
    }
    top[0]->Reshape(joined);
  }

  void Forward(Device device, const Blobs& bottom, const Blobs& top) override {
    if (AreRaggedChannels(device, bottom, axis_)) return mover_.Forward(device, bottom, 1, top);
    joiner_.JoinData(device, bottom, axis_, *top[0]);
  }

  void Backward(Device device, const Blobs& top, const std::vector<bool>& propagate_down,
                const Blobs& bottom) override {
    if (AreRaggedChannels(device, bottom, axis_)) return mover_.Backward(device, top, 1, propagate_down, bottom);
    joiner_.CutDiff(device, *top[0], axis_, bottom, propagate_down);
  }

  int axis_ = 1;
  Joiner joiner_;
  ChannelMover mover_;
};
REGISTER_LAYER("Concat", ConcatLayer);

}  // namespace
}  // namespace framework
