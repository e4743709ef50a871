// Im2col unrolls the windows of a convolution into channels. In two dimensions, (N, C, H, W) becomes (N, C kernel_h
// kernel_w, H', W'), where H' and W' are the sizes of the convolution's output.
#include "framework/compute/convolution/im2col_kernels.hpp"
#include "framework/kit/portable_layer.hpp"
#include "framework/layers/vision/window_fields.hpp"

namespace framework {
namespace {

class Im2colLayer final : public PortableLayer {
  Arity arity() const override { return Arity::Exactly(1, 1); }
  Traits traits() const override { return {.backward_reads = Reads::kNothing, .replayable = true}; }

  void LayerSetUp(const Blobs& bottom, const Blobs& /*top*/) override {
    const int axis = Axis("convolution_param.axis", param().convolution_param().axis(), *bottom[0]);
    window_ = WindowFields(*this, *bottom[0], axis);
  }

  void Reshape(const Blobs& bottom, const Blobs& top) override {
    geometry_ = window_.Fit(*this, *bottom[0], Describe(bottom, 0), /*transposed=*/false);
    const std::int64_t channels = bottom[0]->shape(window_.channel_axis());
    const std::int64_t unrolled = Count({channels, Count(window_.kernel_shape())});
    top[0]->Reshape(window_.TopShape(*bottom[0], geometry_, unrolled, /*transposed=*/false));
    geometry_.in_channels = geometry_.batch * channels;  // A batch unrolls like one image with all its planes.
  }

  void Forward(Device device, const Blobs& bottom, const Blobs& top) override {
    const Im2col unroll{geometry_, bottom[0]->data(device), top[0]->mutable_data(device)};
    Launch(device, unroll.Domain(), unroll);
  }

  void Backward(Device device, const Blobs& top, const std::vector<bool>& /*propagate_down*/,
                const Blobs& bottom) override {
    const Col2im fold{geometry_, top[0]->diff(device), bottom[0]->mutable_diff(device)};
    Launch(device, fold.Domain(), fold);
  }

  WindowFields window_;
  ConvolutionGeometry geometry_;
};
REGISTER_LAYER("Im2col", Im2colLayer);

}  // namespace
}  // namespace framework
