// Dropout zeroes each element with probability `dropout_ratio` in TRAIN, and divides the others by 1 - ratio, so that
// TEST is a plain copy (Srivastava et al., 2014). Without `scale_train`, TRAIN only zeroes elements, and TEST
// multiplies all of them by 1 - ratio.
#include "framework/layers/activation/dropout.hpp"

#include "framework/compute/copy.hpp"
#include "framework/core/buffer.hpp"
#include "framework/kit/arithmetic.hpp"
#include "framework/kit/portable_layer.hpp"

namespace framework {
namespace {

class DropoutLayer final : public PortableLayer {
  Arity arity() const override { return Arity::Exactly(1, 1); }
  Traits traits() const override {
    return {.types = Types::kAny,
            .layouts = Layouts::kAny,
            .backward_reads = Reads::kNothing,
            .in_place = true,
            .tops_alias_bottom = phase() != caffe::TRAIN && scales_in_training() && is_written_in_place(),
            .replayable = true};
  }

  void LayerSetUp(const Blobs& /*bottom*/, const Blobs& /*top*/) override {
    if (!(ratio() >= 0 && ratio() < 1)) {
      FailField("dropout_param.dropout_ratio", " is ", ratio(), "; use 0 or more, and less than 1");
    }
  }

  void Reshape(const Blobs& bottom, const Blobs& top) override { top[0]->ReshapeLike(*bottom[0]); }

  void Forward(Device device, const Blobs& bottom, const Blobs& top) override {
    if (phase() != caffe::TRAIN) {
      if (scales_in_training()) return CopyData(device, *bottom[0], *top[0]);
      return ScaleForTest(device, *bottom[0]->data_buffer(), *top[0]->data_buffer());
    }
    Apply(device, *top[0], *bottom[0]->data_buffer(), *top[0]->data_buffer(), context().pass_on(device),
          last_pass_.Modify(device));
  }

  void Backward(Device device, const Blobs& top, const std::vector<bool>& /*propagate_down*/,
                const Blobs& bottom) override {
    if (phase() != caffe::TRAIN) {
      if (scales_in_training()) return CopyDiff(device, *top[0], *bottom[0]);
      return ScaleForTest(device, *top[0]->diff_buffer(), *bottom[0]->diff_buffer());
    }
    Apply(device, *top[0], *top[0]->diff_buffer(), *bottom[0]->diff_buffer(), last_pass_.Read(device), nullptr);
  }

  void Apply(Device device, const Blob& top, Buffer& in, Buffer& out, const std::int64_t* pass,
             std::int64_t* saved_pass) const {
    const Format format = top.format(device);
    WithType(format.type, [&]<class T>() {
      Launch(device, Elements{top.count()},
             DropElements<T>{static_cast<const T*>(in.Read(device)), static_cast<T*>(out.Modify(device)), ratio(),
                             scales_in_training() ? 1 / (1 - ratio()) : 1, seed(), pass, saved_pass,
                             format.layout == Layout::kPlain ? Extent{} : LogicalExtent(top)});
    });
  }

  void ScaleForTest(Device device, Buffer& in, Buffer& out) const {
    WithType(in.format(device).type, [&]<class T>() {
      const auto* values = static_cast<const T*>(in.Read(device));
      Launch(device, Elements{in.count()}, WeightedSum<T>{static_cast<T*>(out.Modify(device)), values, 1 - ratio()});
    });
  }

  bool is_written_in_place() const { return param().bottom(0) == param().top(0); }
  bool scales_in_training() const { return param().dropout_param().scale_train(); }
  float ratio() const { return param().dropout_param().dropout_ratio(); }

  // The backward pass needs the forward pass's number. In partial runs the net's own count may have moved on by then.
  Array<std::int64_t> last_pass_{1};
};
REGISTER_LAYER("Dropout", DropoutLayer);

}  // namespace
}  // namespace framework
