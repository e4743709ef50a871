// LayerNorm normalises each line along one axis: y = (x - mean) / sqrt(variance + eps) (Ba et al., 2016). As with
// BatchNorm, a Scale after it supplies the gain and the bias.
#include "framework/layers/normalization/layer_norm.hpp"

#include "framework/io/field_checker.hpp"
#include "framework/kit/array.hpp"
#include "framework/kit/portable_layer.hpp"

namespace framework {
namespace {

class LayerNormLayer final : public PortableLayer {
  Arity arity() const override { return Arity::Exactly(1, 1); }
  Traits traits() const override {
    return {.types = Types::kAny,
            .layouts = fields().axis() == 1 ? Layouts::kAny : Layouts::kPlain,
            .backward_reads = Reads::kTop,
            .in_place = true,
            .replayable = true};
  }

  void LayerSetUp(const Blobs& /*bottom*/, const Blobs& /*top*/) override {
    FieldChecker(origin()).Inside("layer_norm_param").Range("eps", fields().eps(), 0);
  }

  void Reshape(const Blobs& bottom, const Blobs& top) override {
    axis_ = Axis("layer_norm_param.axis", fields().axis(), *bottom[0]);
    inverse_deviations_.Resize(LinesOf(*bottom[0], Device::kCpu).count());
    top[0]->ReshapeLike(*bottom[0]);
  }

  void Forward(Device device, const Blobs& bottom, const Blobs& top) override {
    WithType(top[0]->format(device).type, [&]<class T>() {
      Launch(device, LinesOf(*top[0], device),
             LayerNorm<T>{bottom[0]->data<T>(device), top[0]->mutable_data<T>(device),
                          inverse_deviations_.Overwrite(device), fields().eps()});
    });
  }

  void Backward(Device device, const Blobs& top, const std::vector<bool>& /*propagate_down*/,
                const Blobs& bottom) override {
    WithType(top[0]->format(device).type, [&]<class T>() {
      Launch(device, LinesOf(*top[0], device),
             LayerNormGradient<T>{top[0]->data<T>(device), top[0]->diff<T>(device), inverse_deviations_.Read(device),
                                  bottom[0]->mutable_diff<T>(device)});
    });
  }

  const caffe::LayerNormParameter& fields() const { return param().layer_norm_param(); }
  Lines LinesOf(const Blob& blob, Device device) const { return {blob.ExtentAround(axis_, device)}; }

  int axis_ = 1;
  Array<float> inverse_deviations_;
};
REGISTER_LAYER("LayerNorm", LayerNormLayer);

}  // namespace
}  // namespace framework
