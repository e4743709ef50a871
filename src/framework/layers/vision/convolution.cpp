// Convolution (strictly, cross-correlation) over any number of spatial axes, and Deconvolution, its transpose: what one
// does forward, the other does backward.
#include "framework/compute/bias.hpp"
#include "framework/compute/convolver.hpp"
#include "framework/compute/weight_cache.hpp"
#include "framework/core/units.hpp"
#include "framework/layers/portable_layer.hpp"
#include "framework/layers/vision/window_fields.hpp"

namespace framework {
namespace {

class ConvolutionLayer : public PortableLayer {
  virtual bool transposed() const { return false; }

  Arity arity() const final { return {.min_bottoms = 1, .min_tops = 1}; }
  Traits traits() const final {
    const bool any_format = window_.channel_axis() == 1 && Convolver::Accelerated(window_.spatial_axes());
    return {.types = any_format ? Types::kCompute : Types::kFloat,
            .layouts = any_format ? Layouts::kFastest : Layouts::kPlain,
            .backward_reads = param_propagate_down(0) ? Reads::kBottom : Reads::kNothing,
            .replayable = true};
  }

  void LayerSetUp(const Blobs& bottom, const Blobs& top) final {
    if (bottom.size() != top.size()) {
      Fail("it has ", Plural(std::ssize(bottom), "bottom"), " and ", Plural(std::ssize(top), "top"),
           "; give a top for each bottom");
    }
    window_ = WindowFields(*this, *bottom[0], Axis("convolution_param.axis", fields().axis(), *bottom[0]));
    inputs_ = bottom[0]->shape(window_.channel_axis());
    const std::int64_t outputs = fields().num_output();
    const std::int64_t groups = fields().group();
    if (outputs == 0) FailField("convolution_param.num_output", " is 0 or missing; use 1 or more");
    if (inputs_ == 0) Fail(Describe(bottom, 0), " has no channels");
    if (groups == 0 || inputs_ % groups != 0 || outputs % groups != 0) {
      FailField("convolution_param.group", " is ", groups, "; it has to divide both the ", inputs_,
                " input channels and the ", outputs, " outputs");
    }
    window_.Fit(*this, *bottom[0], Describe(bottom, 0), transposed());  // A kernel that does not fit may be huge.

    Shape shape = transposed() ? Shape{inputs_, outputs / groups} : Shape{outputs, inputs_ / groups};
    for (const std::int64_t size : window_.kernel_shape()) shape.push_back(size);
    AddParameter(shape, fields().weight_filler());
    if (fields().bias_term()) AddParameter({outputs}, fields().bias_filler());
  }

  void Reshape(const Blobs& bottom, const Blobs& top) final {
    geometry_ = window_.Fit(*this, *bottom[0], Describe(bottom, 0), transposed());
    if (const std::int64_t channels = bottom[0]->shape(window_.channel_axis()); channels != inputs_) {
      Fail(Describe(bottom, 0), " has ", channels, " channels, but the weights were made for ", inputs_);
    }
    geometry_.in_channels = transposed() ? fields().num_output() : inputs_;
    geometry_.out_channels = transposed() ? inputs_ : fields().num_output();
    geometry_.groups = fields().group();
    for (int i = 0; i < std::ssize(bottom); ++i) {
      if (bottom[i]->shape() != bottom[0]->shape()) {
        Fail(Describe(bottom, i), " differs in shape from ", Describe(bottom, 0), "; they have to be equal");
      }
      top[i]->Reshape(window_.TopShape(*bottom[0], geometry_, fields().num_output(), transposed()));
    }
  }

  void Forward(Device device, const Blobs& bottom, const Blobs& top) final {
    const Convolver convolver = MakeConvolver(device, *top[0]);
    for (std::size_t i = 0; i < bottom.size(); ++i) {
      Convolve(convolver, transposed(), *bottom[i]->data_buffer(), *top[i]->data_buffer());
      if (fields().bias_term()) AddBias(device, *blobs()[1], AroundChannels(*top[i], device), *top[i]);
    }
  }

  void Backward(Device device, const Blobs& top, const std::vector<bool>& propagate_down, const Blobs& bottom) final {
    const Convolver convolver = MakeConvolver(device, *top[0]);
    for (std::size_t i = 0; i < bottom.size(); ++i) {
      Buffer& x = *bottom[i]->data_buffer();
      Buffer& dy = *top[i]->diff_buffer();
      if (fields().bias_term() && param_propagate_down(1)) {
        AddBiasGradient(device, *top[i], AroundChannels(*top[i], device), *blobs()[1], workspace());
      }
      if (param_propagate_down(0)) convolver.BackwardFilter(transposed() ? dy : x, transposed() ? x : dy, *blobs()[0]);
      if (propagate_down[i]) Convolve(convolver, !transposed(), dy, *bottom[i]->diff_buffer());
    }
  }

  void Convolve(const Convolver& convolver, bool backwards, Buffer& in, Buffer& out) {
    const Blob& weights = weights_.Get(convolver.device, *blobs()[0], convolver.format);
    if (backwards) {
      convolver.BackwardData(in, weights, out);
    } else {
      convolver.Forward(in, weights, out);
    }
  }

  const caffe::ConvolutionParameter& fields() const { return param().convolution_param(); }
  Extent AroundChannels(const Blob& top, Device device) const {
    return top.ExtentAround(window_.channel_axis(), device);
  }
  Convolver MakeConvolver(Device device, const Blob& top) const {
    return {device, geometry_, top.format(device), context().tensor_cores(), workspace()};
  }

  WindowFields window_;
  std::int64_t inputs_ = 0;
  ConvolutionGeometry geometry_;
  WeightCache weights_;
};
REGISTER_LAYER("Convolution", ConvolutionLayer);

class DeconvolutionLayer final : public ConvolutionLayer {
  bool transposed() const override { return true; }
};
REGISTER_LAYER("Deconvolution", DeconvolutionLayer);

}  // namespace
}  // namespace framework
