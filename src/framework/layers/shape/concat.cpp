// Joins its bottoms along one axis.
#include <algorithm>

#include "framework/compute/joiner.hpp"
#include "framework/layers/portable_layer.hpp"

namespace framework {
namespace {

class ConcatLayer final : public PortableLayer {
  Arity arity() const override { return {.min_bottoms = 1, .min_tops = 1, .max_tops = 1}; }
  Traits traits() const override {
    return {.types = Types::kAny,
            .layouts = stated_axis_ == 1 ? Layouts::kAny : Layouts::kPlain,
            .backward_reads = Reads::kNothing,
            .replayable = true};
  }

  void LayerSetUp(const Blobs& /*bottom*/, const Blobs& /*top*/) override {
    const caffe::ConcatParameter& p = param().concat_param();
    if (p.has_axis() && p.has_concat_dim()) FailField("concat_param.concat_dim", " is given beside axis; keep one");
    stated_axis_ =
        p.has_concat_dim() ? static_cast<int>(std::min<std::uint32_t>(p.concat_dim(), kUnlimited)) : p.axis();
  }

  void Reshape(const Blobs& bottom, const Blobs& top) override {
    const char* field = param().concat_param().has_concat_dim() ? "concat_param.concat_dim" : "concat_param.axis";
    axis_ = Axis(field, stated_axis_, *bottom[0]);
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
    joiner_.JoinData(device, bottom, axis_, *top[0]);
  }

  void Backward(Device device, const Blobs& top, const std::vector<bool>& propagate_down,
                const Blobs& bottom) override {
    joiner_.CutDiff(device, *top[0], axis_, bottom, propagate_down);
  }

  int stated_axis_ = 1;
  int axis_ = 1;
  Joiner joiner_;
};
REGISTER_LAYER("Concat", ConcatLayer);

}  // namespace
}  // namespace framework
