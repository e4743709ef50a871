#include "framework/layers/vision/convolution_base.hpp"

#include "framework/compute/bias.hpp"
#include "framework/core/units.hpp"

namespace framework {

Traits ConvolutionBase::traits() const {
  const bool is_fast = channel_axis() == 1 && Convolver::TakesFastFormats(context(), window_.spatial_axes());
  return {.types = is_fast ? Types::kCompute : Types::kFloat,
          .layouts = is_fast ? Layouts::kFastest : Layouts::kPlain,
          .backward_reads = weights().learns ? Reads::kBottom : Reads::kNothing,
          .replayable = true};
}

Footprint ConvolutionBase::footprint(const Blobs& bottom, const Blobs& top) const {
  return convolver_.footprint(ProblemOf(Device::kGpu, *bottom[0], *top[0]), *weights().blob);
}

double ConvolutionBase::operations(const Blobs& bottom, const Blobs& top) const {
  const Blob& y = transposed_ ? *bottom[0] : *top[0];
  return 2 * static_cast<double>(y.count() * std::ssize(top)) * static_cast<double>(geometry_.filter_size());
}

void ConvolutionBase::LayerSetUp(const Blobs& bottom, const Blobs& top) {
  if (bottom.size() != top.size()) {
    Fail("it has ", Plural(std::ssize(bottom), "bottom"), " and ", Plural(std::ssize(top), "top"),
         "; give a top for each bottom");
  }
  window_ = WindowFields(*this, *bottom[0], Axis("convolution_param.axis", fields().axis(), *bottom[0]));
  inputs_ = bottom[0]->shape(window_.channel_axis());
  const std::int64_t outputs = fields().num_output();
  const std::int64_t groups = Groups();
  if (outputs == 0) FailField("convolution_param.num_output", " is 0 or missing; use 1 or more");
  if (inputs_ == 0) Fail(Describe(bottom, 0), " has no channels");
  if (groups == 0 || inputs_ % groups != 0 || outputs % groups != 0) {
    FailField("convolution_param.group", " is ", groups, "; it has to divide both the ", inputs_,
              " input channels and the ", outputs, " outputs");
  }
  FitGeometry(bottom);  // This comes before the weights are made, since a kernel that does not fit may be huge.

  Shape shape = transposed_ ? Shape{inputs_, outputs / groups} : Shape{outputs, inputs_ / groups};
  for (const std::int64_t size : window_.kernel_shape()) shape.push_back(size);
  AddParameter(shape, fields().weight_filler());
  if (fields().bias_term()) AddParameter(BiasShape(), fields().bias_filler());
}

void ConvolutionBase::Reshape(const Blobs& bottom, const Blobs& top) {
  FitGeometry(bottom);
  if (const std::int64_t channels = bottom[0]->shape(window_.channel_axis()); channels != inputs_) {
    Fail(Describe(bottom, 0), " has ", channels, " channels, but the weights were made for ", inputs_);
  }
  for (int i = 0; i < std::ssize(top); ++i) {
    if (bottom[i]->shape() != bottom[0]->shape()) {
      Fail(Describe(bottom, i), " differs in shape from ", Describe(bottom, 0), "; they have to be equal");
    }
    top[i]->Reshape(window_.TopShape(*bottom[0], geometry_, fields().num_output(), transposed_));
  }
}

void ConvolutionBase::FitGeometry(const Blobs& bottom) {
  geometry_ = window_.Fit(*this, *bottom[0], Describe(bottom, 0), transposed_);
  geometry_.in_channels = transposed_ ? fields().num_output() : inputs_;
  geometry_.out_channels = transposed_ ? inputs_ : fields().num_output();
  geometry_.groups = Groups();
}

ConvolutionProblem ConvolutionBase::ProblemOf(Device device, const Blob& bottom, const Blob& top) const {
  return ConvolutionProblem::Of(device, geometry_, context(), transposed_ ? top : bottom, transposed_ ? bottom : top);
}

void ConvolutionBase::BackwardBias(Device device, const Blob& top) const {
  if (bias().learns) AddBiasGradient(device, top, top.ExtentAround(channel_axis(), device), *bias().blob, workspace());
}

}  // namespace framework
