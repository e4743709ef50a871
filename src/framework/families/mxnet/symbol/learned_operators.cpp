// The operators that can have parameters.
#include "framework/families/mxnet/symbol/operators.hpp"

namespace framework::mxnet {
namespace {

// Weights start as mxnet-ssd starts them: uniform within sqrt(6 / (fan in + fan out)).
template <class Fields>
void BindWeightsAndBias(NetBuilder& net, caffe::LayerParameter& layer, Fields& fields, bool has_bias) {
  net.RequireInputs(1, has_bias ? 3 : 2);
  fields.set_bias_term(has_bias);
  if (!fields.has_weight_filler()) {
    fields.mutable_weight_filler()->set_type("xavier");
    fields.mutable_weight_filler()->set_variance_norm(caffe::FillerParameter::AVERAGE);
  }
  net.Bind(layer, 1, "weight", [&] { return fields.mutable_weight_filler(); });
  if (has_bias) net.Bind(layer, 2, "bias", [&] { return fields.mutable_bias_filler(); });
}

void Convolution(NetBuilder& net) {
  Options& options = net.options();
  const bool is_transposed = net.node().op == "Deconvolution";
  options.Choice("layout", {"NCHW"});
  if (is_transposed && options.Sizes("adj", 0, 0) != Pair{}) net.node().Fail("we support only an adj of 0");
  if (is_transposed && options.Sizes("target_shape", 0, 0) != Pair{}) net.node().Fail("we support no target_shape");
  caffe::LayerParameter& layer = net.Add(is_transposed ? "Deconvolution" : "Convolution", {net.Input(0)});
  caffe::ConvolutionParameter& fields = *layer.mutable_convolution_param();
  const auto set = [](auto& field, const Pair& sizes) {
    field.Add(sizes.begin(), sizes.end() - (sizes[0] == sizes[1] ? 1 : 0));
  };
  fields.set_num_output(options.Integer("num_filter", std::nullopt, 1));
  set(*fields.mutable_kernel_size(), options.Sizes("kernel", std::nullopt, 1));
  set(*fields.mutable_stride(), options.Sizes("stride", 1, 1));
  set(*fields.mutable_pad(), options.Sizes("pad", 0, 0));
  set(*fields.mutable_dilation(), options.Sizes("dilate", 1, 1));
  fields.set_group(options.Integer("num_group", 1, 1));
  BindWeightsAndBias(net, layer, fields, !options.Flag("no_bias", is_transposed));
}

void FullyConnected(NetBuilder& net) {
  caffe::LayerParameter& layer = net.Add("InnerProduct", {net.Input(0)});
  caffe::InnerProductParameter& fields = *layer.mutable_inner_product_param();
  fields.set_num_output(net.options().Integer("num_hidden", std::nullopt, 1));
  if (!net.options().Flag("flatten", true)) fields.set_axis(-1);
  BindWeightsAndBias(net, layer, fields, !net.options().Flag("no_bias", false));
}

void BatchNorm(NetBuilder& net) {
  Options& options = net.options();
  net.RequireInputs(1, 5);
  options.Choice("axis", {"1"});
  options.Flag("output_mean_var", false);  // A node that reads those outputs is refused.
  caffe::LayerParameter& norm = net.Add("BatchNorm", {net.Input(0)});
  caffe::BatchNormParameter& fields = *norm.mutable_batch_norm_param();
  fields.set_eps(options.Number("eps", 0.001F));
  fields.set_moving_average_fraction(options.Number("momentum", 0.9F));
  if (options.Flag("use_global_stats", false)) fields.set_use_global_stats(true);
  fields.set_store_averages(true);
  fields.set_biased_variance(true);
  fields.set_initial_variance(1);
  net.Bind(norm, 3, "moving_mean").set_lr_mult(0);
  net.Bind(norm, 4, "moving_var").set_lr_mult(0);

  caffe::LayerParameter& scale = net.Add("Scale", "scale", {net.Output()}, {net.Output()});
  caffe::ScaleParameter& affine = *scale.mutable_scale_param();
  affine.set_bias_term(true);
  caffe::ParamSpec& gamma = net.Bind(scale, 1, "gamma", [&] { return affine.mutable_filler(); });
  if (options.Flag("fix_gamma", true)) {
    affine.clear_filler();
    gamma.set_lr_mult(0);
    gamma.set_is_constant(true);
  }
  net.Bind(scale, 2, "beta", [&] { return affine.mutable_bias_filler(); });
}

void LeakyRelu(NetBuilder& net) {
  const std::string_view kind = net.options().Choice("act_type", {"leaky", "elu", "prelu"});
  const float slope = net.options().Number("slope", 0.25F);
  for (const char* of_rrelu : {"lower_bound", "upper_bound"}) net.options().Find(of_rrelu);
  if (kind == "leaky") return net.Add("ReLU").mutable_relu_param()->set_negative_slope(slope);
  if (kind == "elu") return net.Add("ELU").mutable_elu_param()->set_alpha(slope);
  net.RequireInputs(1, 2);
  caffe::LayerParameter& layer = net.Add("PReLU", {net.Input(0)});
  caffe::PReLUParameter& fields = *layer.mutable_prelu_param();
  net.Bind(layer, 1, "gamma", [&] { return fields.mutable_filler(); });
  const SymbolNode* slopes = net.VariableIn(1);
  fields.set_channel_shared(slopes != nullptr && Options(*slopes).Integers("__shape__") == std::vector{1});
}

void UpSampling(NetBuilder& net) {
  Options& options = net.options();
  const int scale = options.Integer("scale", std::nullopt, 1);
  options.Find("multi_input_mode");  // It needs several inputs, which are refused.
  if (options.Choice("sample_type", {"nearest", "bilinear"}) == "nearest") {
    net.RequireInputs(1, 1);
    options.Find("num_filter");
    return net.Add("Upsample").mutable_upsample_param()->set_scale(scale);
  }
  caffe::LayerParameter& layer = net.Add("Deconvolution", {net.Input(0)});
  caffe::ConvolutionParameter& fields = *layer.mutable_convolution_param();
  fields.set_num_output(options.Integer("num_filter", std::nullopt, 1));
  fields.set_group(fields.num_output());
  fields.add_kernel_size(2 * scale - scale % 2);
  fields.add_stride(scale);
  fields.add_pad(scale / 2);
  fields.mutable_weight_filler()->set_type("bilinear");
  BindWeightsAndBias(net, layer, fields, /*has_bias=*/false);
}

}  // namespace

void AddLearnedOperators(Operators& operators) {
  operators.Add({"Convolution", "Deconvolution"}, Convolution);
  operators.Add({"FullyConnected"}, FullyConnected);
  operators.Add({"BatchNorm"}, BatchNorm);
  operators.Add({"LeakyReLU"}, LeakyRelu);
  operators.Add({"UpSampling"}, UpSampling);
}

}  // namespace framework::mxnet
