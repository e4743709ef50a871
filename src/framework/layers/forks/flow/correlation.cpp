// Correlation compares the patches of two feature maps at every displacement up to `max_displacement` (Dosovitskiy et
// al., 2015). The top has a channel for each displacement, with the mean product over the patch and the channels.
#include "framework/layers/forks/flow/correlation.hpp"

#include <utility>

#include "framework/kit/portable_layer.hpp"
#include "framework/layers/vision/images.hpp"

namespace framework {
namespace {

class CorrelationLayer final : public PortableLayer {
  static constexpr std::int64_t kLargestSize = 1 << 14;

  Arity arity() const override { return Arity::Exactly(2, 1); }
  Traits traits() const override { return {.backward_reads = Reads::kBottom, .replayable = true}; }

  void LayerSetUp(const Blobs& /*bottom*/, const Blobs& /*top*/) override {
    const caffe::CorrelationParameter& p = fields();
    if (p.kernel_size() % 2 == 0)
      FailField("correlation_param.kernel_size", " is ", p.kernel_size(), "; use an odd number");
    const auto size = [&](const char* name, std::int64_t value, int least) {
      if (value < least || value > kLargestSize) {
        FailField(Text("correlation_param.", name), " is ", value, "; use ", least, " to ", kLargestSize);
      }
      return static_cast<int>(value);
    };
    const int reach = size("max_displacement", p.max_displacement(), 0);
    geometry_.corner = reach - size("pad", p.pad(), 0);
    geometry_.patch = size("kernel_size", p.kernel_size(), 1);
    geometry_.patch_stride = size("stride_1", p.stride_1(), 1);
    geometry_.step = size("stride_2", p.stride_2(), 1);
    geometry_.radius = reach / geometry_.step;
    geometry_.subtracts = p.correlation_type() == caffe::CorrelationParameter::SUBTRACT;
  }

  void Reshape(const Blobs& bottom, const Blobs& top) override {
    const Blob& x = *bottom[0];
    if (x.num_axes() != 4 || x.shape() != bottom[1]->shape() || Max(x.height(), x.width()) > kLargestSize) {
      Fail(Describe(bottom, 0), " and ", Describe(bottom, 1), " have to be the same N x C x H x W, with sides up to ",
           kLargestSize);
    }
    const auto patches = [&](std::int64_t size) {
      const std::int64_t room = size - 2 * geometry_.corner - (geometry_.patch - 1);
      if (room < 1) Fail(Describe(bottom, 0), " is too small for the patch and the displacement; use a larger pad");
      return CeilDiv(room, std::int64_t{geometry_.patch_stride});
    };
    top[0]->Reshape(
        {x.num(), std::int64_t{geometry_.side()} * geometry_.side(), patches(x.height()), patches(x.width())});
    geometry_.bottom = ImagesOf(x, Device::kCpu);
    geometry_.top = ImagesOf(*top[0], Device::kCpu);
    geometry_.bottom.layout = geometry_.top.layout = Layout::kPlain;
  }

  void Forward(Device device, const Blobs& bottom, const Blobs& top) override {
    Launch(device, Indices{top[0]->count(), bottom[0]->channels()},
           Correlate{geometry_, bottom[0]->data(device), bottom[1]->data(device), top[0]->mutable_data(device)});
  }

  void Backward(Device device, const Blobs& top, const std::vector<bool>& propagate_down,
                const Blobs& bottom) override {
    for (const int side : {0, 1}) {
      if (!propagate_down[side]) continue;
      Launch(device, Indices{bottom[side]->count(), top[0]->channels()},
             CorrelationGradient{geometry_, side == 1, bottom[side]->data(device), bottom[1 - side]->data(device),
                                 top[0]->diff(device), bottom[side]->mutable_diff(device)});
    }
  }

  const caffe::CorrelationParameter& fields() const { return param().correlation_param(); }

  CorrelationGeometry geometry_{};
};
REGISTER_LAYER("Correlation", CorrelationLayer);

}  // namespace
}  // namespace framework
