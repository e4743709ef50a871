// The operators without parameters that leave a blob's shape as it is.
#include "framework/families/mxnet/symbol/operators.hpp"

namespace framework::mxnet {
namespace {

void SetPower(caffe::LayerParameter& layer, float scale, float shift = 0, float power = 1) {
  caffe::PowerParameter& fields = *layer.mutable_power_param();
  fields.set_scale(scale);
  fields.set_shift(shift);
  fields.set_power(power);
}

void SetProduct(caffe::LayerParameter& layer) {
  layer.mutable_eltwise_param()->set_operation(caffe::EltwiseParameter::PROD);
}

void SetDifference(caffe::LayerParameter& layer, float first, float second) {
  layer.mutable_eltwise_param()->add_coeff(first);
  layer.mutable_eltwise_param()->add_coeff(-second);
}

void SetBounds(caffe::LayerParameter& layer, float low, float high) {
  layer.mutable_clip_param()->set_min(low);
  layer.mutable_clip_param()->set_max(high);
}

// y = x (1 + |x|)^-1.
void Softsign(NetBuilder& net) {
  net.AddPart("AbsVal", "magnitude", net.Inputs());
  SetPower(net.AddPart("Power", "factor", {net.Part("magnitude")}), 1, 1, -1);
  SetProduct(net.Add("Eltwise", {net.Input(0), net.Part("factor")}));
}

void Activation(NetBuilder& net) {
  if (!net.options().Find("act_type")) net.node().Fail("act_type is missing");
  const std::string_view kind = net.options().Choice("act_type", {"relu", "sigmoid", "tanh", "softrelu", "softsign"});
  if (kind == "softsign") return Softsign(net);
  net.Add(kind == "relu" ? "ReLU" : kind == "sigmoid" ? "Sigmoid" : kind == "tanh" ? "TanH" : "BNLL");
}

// With c for x held within 1 / sigma^2 of zero, y = sigma^2 c (x - c / 2) on both sides of that bound.
void SmoothL1(NetBuilder& net) {
  const float sigma = net.options().Number("scalar", 1);
  const float square = sigma * sigma;
  if (!(square > 1e-30F && square < 1e30F))
    net.node().Fail("scalar is ", sigma, "; use an ordinary number other than 0");
  SetBounds(net.AddPart("Clip", "held", net.Inputs()), -1 / square, 1 / square);
  SetDifference(net.AddPart("Eltwise", "rest", {net.Input(0), net.Part("held")}), square, square / 2);
  SetProduct(net.Add("Eltwise", {net.Part("held"), net.Part("rest")}));
}

void Dropout(NetBuilder& net) {
  net.options().Choice("mode", {"training"});
  if (!net.options().Integers("axes").empty()) net.node().Fail("we support no axes");
  net.Add("Dropout").mutable_dropout_param()->set_dropout_ratio(net.options().Number("p", 0.5F));
}

void Softmax(NetBuilder& net) {
  net.options().Choice("dtype", {"float32"});
  NetBuilder::Names bottoms = net.Inputs();
  if (const float temperature = net.options().Number("temperature", 1); temperature != 1) {
    SetPower(net.AddPart("Power", "tempered", bottoms), 1 / temperature);
    bottoms = {net.Part("tempered")};
  }
  net.Add("Softmax", bottoms).mutable_softmax_param()->set_axis(net.options().Integer("axis", -1));
}

void SoftmaxActivation(NetBuilder& net) {
  const bool over_channels = net.options().Choice("mode", {"instance", "channel"}) == "channel";
  net.Add("Softmax").mutable_softmax_param()->set_axis(over_channels ? 1 : -1);
}

void L2Normalization(NetBuilder& net) {
  const std::string_view mode = net.options().Choice("mode", {"instance", "channel", "spatial"});
  caffe::NormalizeParameter& fields = *net.Add("Normalize").mutable_norm_param();
  fields.set_scale_term(false);
  fields.set_across_spatial(mode != "channel");
  if (mode == "spatial") fields.set_across_channels(false);
  fields.set_eps(net.options().Number("eps", 1e-10F));
}

void Lrn(NetBuilder& net) {
  caffe::LRNParameter& fields = *net.Add("LRN").mutable_lrn_param();
  fields.set_local_size(net.options().Integer("nsize", std::nullopt, 1));
  fields.set_alpha(net.options().Number("alpha", 1e-4F));
  fields.set_beta(net.options().Number("beta", 0.75F));
  fields.set_k(net.options().Number("knorm", 2));
}

float Scalar(NetBuilder& net) { return net.options().Number("scalar"); }

}  // namespace

void AddElementwiseOperators(Operators& operators) {
  const auto as = [](const char* type) { return [type](NetBuilder& net) { net.Add(type); }; };
  operators.Add({"_copy", "identity"}, as("Split"));
  operators.Add({"BlockGrad", "stop_gradient"}, as("BlockGradient"));
  operators.Add({"relu"}, as("ReLU"));
  operators.Add({"sigmoid"}, as("Sigmoid"));
  operators.Add({"tanh"}, as("TanH"));
  operators.Add({"exp"}, as("Exp"));
  operators.Add({"log"}, as("Log"));
  operators.Add({"abs"}, as("AbsVal"));
  operators.Add({"Activation"}, Activation);
  operators.Add({"softsign"}, Softsign);
  operators.Add({"smooth_l1"}, SmoothL1);
  operators.Add({"clip"}, [](NetBuilder& net) {
    SetBounds(net.Add("Clip"), net.options().Number("a_min"), net.options().Number("a_max"));
  });

  operators.Add({"elemwise_add", "_plus", "_Plus", "_add", "add_n", "ElementWiseSum"}, as("Eltwise"));
  operators.Add({"elemwise_sub", "_sub", "_minus", "_Minus"},
                [](NetBuilder& net) { SetDifference(net.Add("Eltwise"), 1, 1); });
  operators.Add({"elemwise_mul", "_mul", "_Mul"}, [](NetBuilder& net) { SetProduct(net.Add("Eltwise")); });
  operators.Add({"broadcast_add", "broadcast_plus"}, as("BroadcastEltwise"));
  operators.Add({"broadcast_mul"}, [](NetBuilder& net) { SetProduct(net.Add("BroadcastEltwise")); });

  operators.Add({"_mul_scalar", "_MulScalar"}, [](NetBuilder& net) { SetPower(net.Add("Power"), Scalar(net)); });
  operators.Add({"_div_scalar", "_DivScalar"}, [](NetBuilder& net) { SetPower(net.Add("Power"), 1 / Scalar(net)); });
  operators.Add({"_plus_scalar", "_PlusScalar"}, [](NetBuilder& net) { SetPower(net.Add("Power"), 1, Scalar(net)); });
  operators.Add({"_minus_scalar", "_MinusScalar"},
                [](NetBuilder& net) { SetPower(net.Add("Power"), 1, -Scalar(net)); });
  operators.Add({"_rminus_scalar", "_RMinusScalar"},
                [](NetBuilder& net) { SetPower(net.Add("Power"), -1, Scalar(net)); });

  operators.Add({"Dropout"}, Dropout);
  operators.Add({"softmax"}, Softmax);
  operators.Add({"SoftmaxActivation"}, SoftmaxActivation);
  operators.Add({"L2Normalization"}, L2Normalization);
  operators.Add({"LRN"}, Lrn);
}

}  // namespace framework::mxnet
