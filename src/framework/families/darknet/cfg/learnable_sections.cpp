// Translates the sections that have learnable parameters.
#include <cmath>

#include "framework/families/darknet/cfg/sections.hpp"

namespace framework::darknet {
namespace {

// The keys that [convolutional] and the recurrent sections share.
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
  std::int64_t Outputs(std::int64_t cells, int stride) const { return CountWindows(cells, 2 * pad, size, stride); }

  static constexpr int kMaxDilation = 255;  // With more, the padding could overflow its field.
  int size;
  int dilation;
  int pad;
  int groups;
};

// Completes a BatchNorm layer, and adds its Scale.
void FinishNormalization(NetBuilder& builder, caffe::LayerParameter& layer) {
  caffe::BatchNormParameter& norm = *layer.mutable_batch_norm_param();
  norm.set_moving_average_fraction(0.99F);
  norm.set_store_averages(true);
  if (builder.uses_global_stats()) norm.set_use_global_stats(true);
  builder.AddStatistics(layer, 3);
  caffe::LayerParameter& scale = builder.AddInPlace("Scale", "scale");
  scale.mutable_scale_param()->set_bias_term(true);
  builder.AddBias(scale);
  builder.AddBias(scale);
}

void AddNormalization(NetBuilder& builder) { FinishNormalization(builder, builder.AddInPlace("BatchNorm", "norm")); }

void AddPermute(NetBuilder& builder, std::string_view part) {
  caffe::LayerParameter& layer = builder.AddHelper("Permute", part, {builder.LastTop()});
  for (const int axis : {2, 3, 0, 1}) layer.mutable_permute_param()->add_order(axis);
}

// Sets the fields that ConvLSTM and CRNN have in common, and the ParamSpecs of their banks of convolutions.
void SetRecurrentFields(NetBuilder& builder, const Kernel& kernel, int banks, caffe::LayerParameter& layer,
                        auto& fields) {
  const Section& section = builder.section();
  section.Integer("stride", 1, 1, 1);
  if (!kernel.KeepsSize()) section.Fail("pad", " does not keep the height and width; use pad=1 and an odd size");
  fields.set_kernel_size(kernel.size);
  if (kernel.dilation > 1) fields.set_dilation(kernel.dilation);
  if (kernel.groups > 1) fields.set_group(kernel.groups);
  fields.set_batch_normalize(section.Flag("batch_normalize"));
  if (builder.uses_global_stats()) fields.set_use_global_stats(true);
  fields.set_time_steps(builder.batching().time_steps);
  // Each bank has a kernel and a bias, and perhaps a scale, a mean and a variance.
  for (int bank = 0; bank < banks; ++bank) {
    builder.AddWeights(layer);
    for (int i = 0; i < (fields.batch_normalize() ? 4 : 1); ++i) builder.AddBias(layer);
  }
}

}  // namespace

FeatureMap AddConvolutional(NetBuilder& builder) {
  const Section& section = builder.section();
  const FeatureMap input = builder.Previous();
  const int filters = section.Integer("filters", 1, 1);
  const Kernel kernel(section, input, filters, 1);
  const Strides strides(section);
  const bool normalizes = section.Flag("batch_normalize") || section.Flag("cbn");

  caffe::LayerParameter& layer = builder.Add("Convolution", builder.Name(), {input.blob}, {strides.TopName(builder)});
  caffe::ConvolutionParameter& fields = *layer.mutable_convolution_param();
  fields.set_num_output(filters);
  fields.add_kernel_size(kernel.size);
  fields.add_pad(static_cast<std::uint32_t>(kernel.pad) * kernel.dilation);
  fields.add_stride(strides.y());
  if (strides.x() != strides.y()) fields.add_stride(strides.x());
  if (kernel.dilation > 1) fields.add_dilation(kernel.dilation);
  if (kernel.groups > 1) fields.set_group(kernel.groups);
  fields.set_bias_term(!normalizes);
  *fields.mutable_weight_filler() =
      UniformFor(static_cast<double>(input.channels) / kernel.groups * kernel.size * kernel.size);
  builder.AddWeights(layer);
  if (const float clip = section.Number("clip", 0); clip != 0)
    layer.mutable_param(0)->set_max_magnitude(std::abs(clip));
  if (section.Flag("flipped")) layer.mutable_darknet_storage()->set_flipped(true);
  normalizes ? AddNormalization(builder) : builder.AddBias(layer);
  AddActivation(builder, "logistic");
  return strides.Finish(
      builder, {{}, filters, kernel.Outputs(input.height, strides.y()), kernel.Outputs(input.width, strides.x())});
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

FeatureMap AddLocal(NetBuilder& builder) {
  const Section& section = builder.section();
  const FeatureMap input = builder.Previous();
  const int filters = section.Integer("filters", 1, 1);
  const int size = section.Integer("size", 1, 1);
  const int stride = section.Integer("stride", 1, 1);
  const int pad = section.Integer("pad", 0, 0);
  if (pad != 0 && 2 * pad != size - 1)
    section.Fail("pad", " has to be 0 or (size - 1) / 2, or Darknet misplaces the windows");

  caffe::ConvolutionParameter& windows =
      *builder.AddHelper("Im2col", "windows", {input.blob}).mutable_convolution_param();
  windows.add_kernel_size(size);
  windows.add_stride(stride);
  windows.add_pad(pad);
  AddPermute(builder, "by_cell");
  caffe::LayerParameter& product =
      builder.Add("LocalProduct", builder.Name(), {builder.LastTop()}, {builder.Name("products")});
  product.mutable_local_product_param()->set_num_output(filters);
  *product.mutable_local_product_param()->mutable_weight_filler() =
      UniformFor(static_cast<double>(input.channels) * size * size);
  builder.AddWeights(product);
  AddPermute(builder, "by_image");
  caffe::LayerParameter& bias = builder.Add("Bias", builder.Name("bias"), {builder.LastTop()}, {builder.Name()});
  bias.mutable_bias_param()->set_num_axes(3);
  builder.AddBias(bias);
  AddActivation(builder, "logistic");
  return {
      {}, filters, CountWindows(input.height, 2 * pad, size, stride), CountWindows(input.width, 2 * pad, size, stride)};
}

FeatureMap AddBatchNorm(NetBuilder& builder) {
  FeatureMap input = builder.Previous();
  FinishNormalization(builder, builder.AddFrom("BatchNorm", {input.blob}));
  return input;
}

FeatureMap AddConvLstm(NetBuilder& builder) {
  const Section& section = builder.section();
  const FeatureMap input = builder.Previous();
  const int outputs = section.Integer("output", 1, 1);
  caffe::LayerParameter& layer = builder.AddFrom("ConvLSTM", {input.blob});
  caffe::ConvLSTMParameter& fields = *layer.mutable_conv_lstm_param();
  fields.set_num_output(outputs);
  fields.set_activation(RecurrentActivation(section, "linear"));
  fields.set_peephole(section.Flag("peephole"));
  if (section.Has("state_constrain")) {
    fields.set_state_constrain(static_cast<float>(section.Integer("state_constrain", 0, 0)));
  }
  SetRecurrentFields(builder, Kernel(section, input, outputs, 3), fields.peephole() ? 4 : 2, layer, fields);
  return {{}, outputs, input.height, input.width};
}

FeatureMap AddCrnn(NetBuilder& builder) {
  const Section& section = builder.section();
  const FeatureMap input = builder.Previous();
  const int outputs = section.Integer("output", 1, 1);
  caffe::LayerParameter& layer = builder.AddFrom("CRNN", {input.blob});
  caffe::CRNNParameter& fields = *layer.mutable_crnn_param();
  fields.set_num_output(outputs);
  fields.set_num_hidden(section.Integer("hidden", 1, 1));
  fields.set_activation(RecurrentActivation(section, "logistic"));
  fields.set_shortcut(section.Flag("shortcut"));
  SetRecurrentFields(builder, Kernel(section, input, outputs, 3), 3, layer, fields);
  return {{}, outputs, input.height, input.width};
}

}  // namespace framework::darknet
