#include "framework/families/darknet/layers/bank.hpp"

#include "framework/kit/arithmetic.hpp"
#include "framework/kit/launch.hpp"

namespace framework::darknet {
namespace {

constexpr float kEps = 1e-5F;
constexpr float kAverageFraction = 0.99F;

}  // namespace

Bank::Bank(const Layer& layer, LayerContext& context, const BankSettings& settings, int first_parameter)
    : layer_(layer), context_(context), settings_(settings), first_parameter_(first_parameter) {
  *weight_sum_.mutable_cpu_data() = 1;
}

void Bank::Reshape(int frames, const Blob& input) {
  const std::int64_t kernel = settings_.kernel_size;
  const std::int64_t dilation = settings_.dilation;
  const std::int64_t channels = Parameter(kKernel).num();
  geometry_.batch = input.num();
  geometry_.in_channels = input.channels();
  geometry_.out_channels = channels;
  geometry_.groups = settings_.groups;
  geometry_.num_axes = 2;
  for (const int i : {0, 1}) {
    const std::int64_t cells = input.shape(2 + i);
    geometry_.axis[i] = {
        .in = cells, .out = cells, .kernel = kernel, .pad = kernel / 2 * dilation, .dilation = dilation};
  }

  gradient_.Reshape({input.num(), channels, input.height(), input.width()});
  frames_.resize(frames);
  for (Frame& frame : frames_) {
    frame.convolved.ReshapeLike(gradient_);
    frame.normalized.ReshapeLike(gradient_);
  }
}

void Bank::SetFormat(Device device, Format format) {
  gradient_.data_buffer()->SetFormat(device, format);
  for (const Frame& frame : frames_) {
    frame.convolved.data_buffer()->SetFormat(device, format);
    frame.normalized.data_buffer()->SetFormat(device, format);
  }
}

ConvolutionProblem Bank::Convolution(Device device, const Blob& input) const {
  return ConvolutionProblem::Of(device, geometry_, context_, input, gradient_);
}

BatchNormProblem Bank::Normalization() {
  return {.normalization = {.mean_sum = &Parameter(kMean),
                            .variance_sum = &Parameter(kVariance),
                            .weight_sum = &weight_sum_,
                            .eps = kEps,
                            .uses_batch_statistics = settings_.uses_batch_statistics,
                            .moving_average_fraction = kAverageFraction,
                            .stores_averages = true},
          .affine = {.scale = {&Parameter(kScale), Learns(kScale)}, .shift = {&Parameter(kBias), Learns(kBias)}}};
}

void Bank::Forward(Device device, int frame, const Blob& input) {
  auto& [convolved, normalized, normalizer] = frames_[frame];
  convolver_.Forward(Convolution(device, input), *input.data_buffer(), Parameter(kKernel),
                     {.bias = normalizes() ? nullptr : &Parameter(kBias)}, *convolved.data_buffer());
  if (normalizes()) normalizer.Forward(device, Normalization(), context_.workspace(), convolved, nullptr, normalized);
}

void Bank::Backward(Device device, int frame, const Blob& input, Buffer* input_gradient) {
  Buffer& gradient = *gradient_.data_buffer();
  if (normalizes()) {
    frames_[frame].normalizer.Backward(device, Normalization(), context_.workspace(), frames_[frame].convolved, nullptr,
                                       {.y = &gradient, .x = &gradient});
  } else if (Learns(kBias)) {
    Launch(device, ChannelSums{gradient_.ExtentAround(1, device), &context_.workspace()},
           ScaleAndShiftGradients<float>{
               {}, gradient_.data(device), nullptr, nullptr, Parameter(kBias).mutable_diff(device)});
  }
  const ConvolutionProblem problem = Convolution(device, input);
  if (Learns(kKernel)) convolver_.BackwardFilter(problem, *input.data_buffer(), gradient, Parameter(kKernel));
  if (input_gradient != nullptr) convolver_.BackwardData(problem, gradient, Parameter(kKernel), *input_gradient);
}

}  // namespace framework::darknet
