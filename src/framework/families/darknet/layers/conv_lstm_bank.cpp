#include "framework/families/darknet/layers/conv_lstm_bank.hpp"

#include "framework/compute/arithmetic.hpp"
#include "framework/compute/bias.hpp"
#include "framework/compute/launch.hpp"

namespace framework::darknet::conv_lstm {
namespace {

constexpr float kEps = 1e-5F;
constexpr float kAverageFraction = 0.99F;

}  // namespace

Bank::Bank(const Layer& layer, LayerContext& context, int first_parameter)
    : layer_(layer), context_(context), first_parameter_(first_parameter) {
  *one_.Overwrite(Device::kCpu) = 1;
}

void Bank::Reshape(int frames, const Blob& input) {
  const std::int64_t kernel = fields().kernel_size();
  const std::int64_t dilation = fields().dilation();
  const std::int64_t channels = Parameter(kKernel).num();
  geometry_.batch = input.num();
  geometry_.in_channels = input.channels();
  geometry_.out_channels = channels;
  geometry_.groups = fields().group();
  geometry_.num_axes = 2;
  for (const int i : {0, 1}) {
    const std::int64_t cells = input.shape(2 + i);
    geometry_.axis[i] = {
        .in = cells, .out = cells, .kernel = kernel, .pad = kernel / 2 * dilation, .dilation = dilation};
  }

  gradient_.Reshape({input.num(), channels, input.height(), input.width()});
  gradient_moments_.Resize(channels);
  frames_.resize(frames);
  for (Frame& frame : frames_) {
    frame.convolved.ReshapeLike(gradient_);
    frame.normalized.ReshapeLike(gradient_);
    frame.moments.Resize(channels);
  }
}

void Bank::SetFormat(Device device, Format format) {
  gradient_.data_buffer()->SetFormat(device, format);
  for (const Frame& frame : frames_) {
    frame.convolved.data_buffer()->SetFormat(device, format);
    frame.normalized.data_buffer()->SetFormat(device, format);
  }
}

bool Bank::MeasuresBatches() const {
  return fields().has_use_global_stats() ? !fields().use_global_stats() : layer_.phase() == caffe::TRAIN;
}

Convolver Bank::ConvolverOn(Device device) const {
  return {device, geometry_, gradient_.format(device), context_.tensor_cores(), context_.workspace(), &host_};
}

Normalization Bank::NormalizationOf(Device device, const Frame& frame) const {
  return {frame.moments.Read(device), Parameter(kScale).data(device), Parameter(kBias).data(device)};
}

void Bank::Forward(Device device, int frame, const Blob& input) {
  const Convolver convolver = ConvolverOn(device);
  Blob& convolved = frames_[frame].convolved;
  convolver.Forward(*input.data_buffer(), kernel_.Get(device, Parameter(kKernel), convolver.format),
                    *convolved.data_buffer());
  if (normalizes()) {
    Normalize(device, frames_[frame]);
  } else {
    AddBias(device, Parameter(kBias), convolved.ExtentAround(1, device), convolved);
  }
}

void Bank::Normalize(Device device, Frame& frame) {
  const Extent extent = frame.convolved.ExtentAround(1, device);
  const float* x = frame.convolved.data(device);
  ChannelMoments* moments = frame.moments.Overwrite(device);
  if (MeasuresBatches()) {
    Launch(device, ChannelSums{extent, &context_.workspace()},
           MeasureBatch<float>{x, extent, kEps, kAverageFraction, Parameter(kMean).mutable_data(device),
                               Parameter(kVariance).mutable_data(device), one_.Modify(device), moments,
                               /*stores_averages=*/true});
  } else {
    Launch(device, Indices{extent.channels},
           RecallMoments{kEps, Parameter(kMean).data(device), Parameter(kVariance).data(device), one_.Read(device),
                         moments});
  }
  Launch(device, Channels{extent},
         NormalizeBatch<float>{NormalizationOf(device, frame), x, nullptr, 1, nullptr,
                               static_cast<float*>(frame.normalized.data_buffer()->Overwrite(device))});
}

void Bank::Backward(Device device, int frame, const Blob& input, Buffer* input_gradient) {
  if (normalizes()) {
    NormalizeGradient(device, frames_[frame]);
  } else if (Learns(kBias)) {
    Launch(device, ChannelSums{gradient_.ExtentAround(1, device), &context_.workspace()},
           ScaleAndShiftGradients<float>{
               {}, gradient_.data(device), nullptr, nullptr, Parameter(kBias).mutable_diff(device)});
  }
  const Convolver convolver = ConvolverOn(device);
  if (Learns(kKernel)) convolver.BackwardFilter(*input.data_buffer(), *gradient_.data_buffer(), Parameter(kKernel));
  if (input_gradient == nullptr) return;
  convolver.BackwardData(*gradient_.data_buffer(), kernel_.Get(device, Parameter(kKernel), convolver.format),
                         *input_gradient);
}

void Bank::NormalizeGradient(Device device, const Frame& frame) {
  const Extent extent = gradient_.ExtentAround(1, device);
  float* gradient = gradient_.mutable_data(device);
  const GradientInputs<float, false> inputs{
      NormalizationOf(device, frame), frame.convolved.data(device), gradient, nullptr, nullptr, 1};
  GradientMoments* gradient_moments = MeasuresBatches() ? gradient_moments_.Overwrite(device) : nullptr;
  const auto diff = [&](ParameterId id) { return Learns(id) ? Parameter(id).mutable_diff(device) : nullptr; };
  Launch(device, ChannelSums{extent, &context_.workspace()},
         SumGradients<float, false>{inputs, static_cast<double>(extent.outer * extent.inner), nullptr, diff(kScale),
                                    diff(kBias), gradient_moments});
  Launch(device, Channels{extent}, NormalizeBatchGradient<float, false>{inputs, gradient_moments, gradient});
}

}  // namespace framework::darknet::conv_lstm
