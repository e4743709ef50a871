// FlowWarp samples images (N, C, H, W) bilinearly at each pixel plus its flow (Ilg et al., 2017). The flow is
// (N, 2, H, W), with the horizontal part first.
#include "framework/layers/forks/flow/flow_warp.hpp"

#include <cmath>

#include "framework/compute/copy.hpp"
#include "framework/gpu_options.hpp"
#include "framework/kit/portable_layer.hpp"
#include "framework/layers/vision/images.hpp"

namespace framework {
namespace {

class FlowWarpLayer final : public PortableLayer {
  static constexpr std::int64_t kLongestSide = 1 << 24;

  Arity arity() const override { return Arity::Exactly(2, 1); }
  Traits traits() const override { return {.backward_reads = Reads::kBottom, .replayable = true}; }

  void Reshape(const Blobs& bottom, const Blobs& top) override {
    const Blob& x = *bottom[0];
    if (x.num_axes() != 4 || Max(x.height(), x.width()) > kLongestSide) {
      Fail(Describe(bottom, 0), " has to be N x C x H x W, with sides up to ", kLongestSide);
    }
    if (const Shape flow = {x.num(), 2, x.height(), x.width()}; bottom[1]->shape() != flow) {
      Fail(Describe(bottom, 1), " has to be ", ToString(flow), ", the flow at each pixel of ", Describe(bottom, 0));
    }
    top[0]->ReshapeLike(x);
  }

  void Forward(Device device, const Blobs& bottom, const Blobs& top) override {
    const float fill = param().flow_warp_param().fill_value() == caffe::FlowWarpParameter::ZERO ? 0 : NAN;
    Launch(device, Pixels(bottom),
           WarpByFlow{ImagesOf(*top[0], device), bottom[0]->data(device), bottom[1]->data(device), fill,
                      top[0]->mutable_data(device)});
  }

  void Backward(Device device, const Blobs& top, const std::vector<bool>& propagate_down,
                const Blobs& bottom) override {
    const Images images = ImagesOf(*top[0], device);
    const float* flow = bottom[1]->data(device);
    const float* dy = top[0]->diff(device);
    if (propagate_down[0]) {
      const bool by_planes = device == Device::kCpu || CurrentGpuOptions().deterministic;
      Fill(device, *bottom[0]->diff_buffer(), 0);
      Launch(device, by_planes ? Indices{top[0]->count(0, 2), top[0]->count(2)} : Indices{top[0]->count()},
             WarpImageGradient{images, flow, dy, bottom[0]->mutable_diff(device), by_planes});
    }
    if (propagate_down[1]) {
      Launch(device, Pixels(bottom),
             WarpFlowGradient{images, bottom[0]->data(device), flow, dy, bottom[1]->mutable_diff(device)});
    }
  }

  static Indices Pixels(const Blobs& bottom) { return {bottom[1]->count() / 2, 4 * bottom[0]->channels()}; }
};
REGISTER_LAYER("FlowWarp", FlowWarpLayer);

}  // namespace
}  // namespace framework
