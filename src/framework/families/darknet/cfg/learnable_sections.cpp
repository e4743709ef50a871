// Translates the sections that have learnable parameters.
#include <algorithm>
#include <cmath>

#include "framework/families/darknet/cfg/sections.hpp"

namespace framework::darknet {
namespace {

using Lstm = caffe::ConvLSTMParameter;

Lstm::Activation ActivationOf(const Section& section, std::string_view fallback) {
  std::vector<std::pair<std::string, Lstm::Activation>> choices = {
      {"linear", Lstm::LINEAR}, {"leaky", Lstm::LEAKY}, {"relu", Lstm::RELU}, {"logistic", Lstm::LOGISTIC},
      {"tanh", Lstm::TANH},     {"swish", Lstm::SWISH}, {"mish", Lstm::MISH}};
  std::iter_swap(choices.begin(),
                 std::ranges::find(choices, fallback, [](const auto& choice) { return choice.first; }));
  return section.Choose("activation", choices);
}

caffe::FillerParameter UniformFor(double inputs) {
  caffe::FillerParameter filler;
  filler.set_type("uniform");
  filler.set_max(static_cast<float>(std::sqrt(2 / inputs)));
  filler.set_min(-filler.max());
  return filler;
}

// The keys that [convolutional] and [conv_lstm] share.
struct Kernel {
  Kernel(const Section& section, const FeatureMap& input, int outputs, int default_size)
      : size(section.Integer("size", default_size, 1)),
        dilation(section.Integer("dilation", 1, 1, kMaxDilation)),
        pad(section.Integer("padding", 0, 0)),
        groups(section.Integer("groups", 1, 1)) {
    if (section.Flag("pad")) pad = size / 2;
    if (size == 1) dilation = 1;
    if (dilation > 1 && !KeepsSize()) section.Fail("dilation", " needs an odd size and pad=1");
    if (input.channels % groups != 0 || outputs % groups != 0) {
      section.Fail("groups",
                   Text(" has to divide both the ", input.channels, " input channels and the ", outputs, " outputs"));
    }
  }

  bool KeepsSize() const { return 2 * pad == size - 1; }
  std::int64_t Outputs(std::int64_t cells, int stride) const {
    return cells + 2 * pad < size ? 0 : (cells + 2 * pad - size) / stride + 1;
  }

  static constexpr int kMaxDilation = 255;  // With more, the padding could overflow its field.
  int size;
  int dilation;
  int pad;
  int groups;
};

void AddNormalization(NetBuilder& builder) {
  caffe::BatchNormParameter& norm = *builder.AddInPlace("BatchNorm", "norm").mutable_batch_norm_param();
  norm.set_moving_average_fraction(0.99F);
  norm.set_store_averages(true);
  if (builder.uses_global_stats()) norm.set_use_global_stats(true);
  caffe::LayerParameter& scale = builder.AddInPlace("Scale", "scale");
  scale.mutable_scale_param()->set_bias_term(true);
  builder.AddBias(scale);
  builder.AddBias(scale);
}

}  // namespace

void AddActivation(NetBuilder& builder, std::string_view fallback) {
  constexpr char kPart[] = "activation";
  switch (ActivationOf(builder.section(), fallback)) {
    case Lstm::LINEAR:
      break;
    case Lstm::LEAKY:
      builder.AddInPlace("ReLU", kPart).mutable_relu_param()->set_negative_slope(0.1F);
      break;
    case Lstm::RELU:
      builder.AddInPlace("ReLU", kPart);
      break;
    case Lstm::LOGISTIC:
      builder.AddInPlace("Sigmoid", kPart);
      break;
    case Lstm::TANH:
      builder.AddInPlace("TanH", kPart);
      break;
    case Lstm::SWISH:
      builder.AddInPlace("Swish", kPart);
      break;
    case Lstm::MISH:
      builder.AddInPlace("Mish", kPart);
      break;
  }
}

FeatureMap AddConvolutional(NetBuilder& builder) {
  const Section& section = builder.section();
  const FeatureMap input = builder.Previous();
  const int filters = section.Integer("filters", 1, 1);
  const Kernel kernel(section, input, filters, 1);
  const int stride = section.Integer("stride", 1, 1);
  const int stride_y = section.Integer("stride_y", stride, 1);
  const int stride_x = section.Integer("stride_x", stride, 1);
  const bool normalizes = section.Flag("batch_normalize");

  caffe::LayerParameter& layer = builder.Add("Convolution", builder.Name(), {input.blob}, {builder.Name()});
  caffe::ConvolutionParameter& fields = *layer.mutable_convolution_param();
  fields.set_num_output(filters);
  fields.add_kernel_size(kernel.size);
  fields.add_pad(static_cast<std::uint32_t>(kernel.pad) * kernel.dilation);
  fields.add_stride(stride_y);
  if (stride_x != stride_y) fields.add_stride(stride_x);
  if (kernel.dilation > 1) fields.add_dilation(kernel.dilation);
  if (kernel.groups > 1) fields.set_group(kernel.groups);
  fields.set_bias_term(!normalizes);
  *fields.mutable_weight_filler() =
      UniformFor(static_cast<double>(input.channels) / kernel.groups * kernel.size * kernel.size);
  builder.AddWeights(layer);
  normalizes ? AddNormalization(builder) : builder.AddBias(layer);
  AddActivation(builder, "logistic");
  return {{}, filters, kernel.Outputs(input.height, stride_y), kernel.Outputs(input.width, stride_x)};
}

FeatureMap AddConnected(NetBuilder& builder) {
  const FeatureMap input = builder.Previous();
  const int outputs = builder.section().Integer("output", 1, 1);
  const bool normalizes = builder.section().Flag("batch_normalize");

  caffe::LayerParameter& layer = builder.Add("InnerProduct", builder.Name(), {input.blob}, {builder.Name("flat")});
  caffe::InnerProductParameter& fields = *layer.mutable_inner_product_param();
  fields.set_num_output(outputs);
  fields.set_bias_term(!normalizes);
  *fields.mutable_weight_filler() =
      UniformFor(static_cast<double>(input.channels) * static_cast<double>(input.height * input.width));
  builder.AddWeights(layer);

  caffe::LayerParameter& reshape =
      builder.Add("Reshape", builder.Name("reshape"), {builder.Name("flat")}, {builder.Name()});
  for (const int size : {0, 0, 1, 1}) reshape.mutable_reshape_param()->mutable_shape()->add_dim(size);
  normalizes ? AddNormalization(builder) : builder.AddBias(layer);
  AddActivation(builder, "logistic");
  return {{}, outputs, 1, 1};
}

FeatureMap AddConvLstm(NetBuilder& builder) {
  const Section& section = builder.section();
  const FeatureMap input = builder.Previous();
  const int outputs = section.Integer("output", 1, 1);
  const Kernel kernel(section, input, outputs, 3);
  section.Integer("stride", 1, 1, 1);
  if (!kernel.KeepsSize()) section.Fail("pad", " does not keep the height and width; use pad=1 and an odd size");

  caffe::LayerParameter& layer = builder.Add("ConvLSTM", builder.Name(), {input.blob}, {builder.Name()});
  Lstm& fields = *layer.mutable_conv_lstm_param();
  fields.set_num_output(outputs);
  fields.set_kernel_size(kernel.size);
  if (kernel.dilation > 1) fields.set_dilation(kernel.dilation);
  if (kernel.groups > 1) fields.set_group(kernel.groups);
  fields.set_activation(ActivationOf(section, "linear"));
  fields.set_peephole(section.Flag("peephole"));
  fields.set_batch_normalize(section.Flag("batch_normalize"));
  if (builder.uses_global_stats()) fields.set_use_global_stats(true);
  fields.set_time_steps(builder.batching().time_steps);
  if (section.Has("state_constrain")) {
    fields.set_state_constrain(static_cast<float>(section.Integer("state_constrain", 0, 0)));
  }
  // Each bank of convolutions has a kernel and a bias, and perhaps a scale, a mean and a variance.
  for (int bank = 0; bank < (fields.peephole() ? 4 : 2); ++bank) {
    builder.AddWeights(layer);
    for (int i = 0; i < (fields.batch_normalize() ? 4 : 1); ++i) builder.AddBias(layer);
  }
  return {{}, outputs, input.height, input.width};
}

}  // namespace framework::darknet
