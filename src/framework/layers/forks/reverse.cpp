// Reverse turns round the order of the elements along some axes, by default along the first.
#include <algorithm>
#include <vector>

#include "framework/kit/portable_layer.hpp"
#include "framework/layers/forks/strided_copy.hpp"

namespace framework {
namespace {

class ReverseLayer final : public PortableLayer {
  Arity arity() const override { return Arity::Exactly(1, 1); }
  Traits traits() const override { return {.backward_reads = Reads::kNothing, .replayable = true}; }

  void Reshape(const Blobs& bottom, const Blobs& top) override {
    const Blob& x = *bottom[0];
    std::vector<Strided::Axis> axes(x.num_axes());
    for (int i = 0; i < x.num_axes(); ++i) axes[i] = {x.shape(i), x.count(i + 1)};
    const auto& stated = param().reverse_param().axis();
    start_ = 0;
    for (int i = 0; i < std::max(stated.size(), 1); ++i) {
      Strided::Axis& axis = axes[Axis("reverse_param.axis", stated.empty() ? 0 : stated[i], x)];
      if (axis.stride < 0) FailField("reverse_param.axis", " has ", stated[i], " twice; name each axis once");
      start_ += (axis.size - 1) * axis.stride;
      axis.stride = -axis.stride;
    }
    view_ = MergeAxes(axes);
    top[0]->ReshapeLike(x);
  }

  void Forward(Device device, const Blobs& bottom, const Blobs& top) override {
    Copy(device, top[0]->count(), bottom[0]->data(device), top[0]->mutable_data(device));
  }

  void Backward(Device device, const Blobs& top, const std::vector<bool>& /*propagate_down*/,
                const Blobs& bottom) override {
    Copy(device, top[0]->count(), top[0]->diff(device), bottom[0]->mutable_diff(device));
  }

  void Copy(Device device, std::int64_t count, const float* in, float* out) const {
    if (count > 0) Launch(device, Indices{count, 4}, CopyStrided<float, float>{view_, in + start_, out});
  }

  Strided view_;
  std::int64_t start_ = 0;  // The element that comes first.
};
REGISTER_LAYER("Reverse", ReverseLayer);

}  // namespace
}  // namespace framework
