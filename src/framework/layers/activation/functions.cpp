// The layers that apply the functions of functions.hpp.
#include "framework/layers/activation/functions.hpp"

#include <cmath>
#include <string_view>

#include "framework/layers/activation/elementwise.hpp"

namespace framework {
namespace {

class SigmoidLayer final : public Elementwise<Sigmoid> {};
REGISTER_LAYER("Sigmoid", SigmoidLayer);

class TanHLayer final : public Elementwise<Tanh> {};
REGISTER_LAYER("TanH", TanHLayer);

class MishLayer final : public Elementwise<Mish> {};
REGISTER_LAYER("Mish", MishLayer);

class BNLLLayer final : public Elementwise<Softplus> {};
REGISTER_LAYER("BNLL", BNLLLayer);

class AbsValLayer final : public Elementwise<Magnitude> {};
REGISTER_LAYER("AbsVal", AbsValLayer);

class ELULayer final : public Elementwise<Elu> {
  Elu Parse(const caffe::LayerParameter& param) const override { return {param.elu_param().alpha()}; }
};
REGISTER_LAYER("ELU", ELULayer);

class SwishLayer final : public Elementwise<Swish> {
  Swish Parse(const caffe::LayerParameter& param) const override { return {param.swish_param().beta()}; }
};
REGISTER_LAYER("Swish", SwishLayer);

class ClipLayer final : public Elementwise<Clip> {
  Clip Parse(const caffe::LayerParameter& param) const override {
    const caffe::ClipParameter& p = param.clip_param();
    if (!p.has_min() || !p.has_max()) FailField("clip_param", " needs both min and max");
    if (!(p.min() <= p.max())) FailField("clip_param.min", " is ", p.min(), "; use no more than max, ", p.max());
    return {.low = p.min(), .high = p.max()};
  }
};
REGISTER_LAYER("Clip", ClipLayer);

class ReLU6Layer final : public Elementwise<Relu6> {
  // Some forks read the slope from relu_param.
  Relu6 Parse(const caffe::LayerParameter& param) const override {
    return {param.has_relu6_param() ? param.relu6_param().negative_slope() : param.relu_param().negative_slope()};
  }
};
REGISTER_LAYER("ReLU6", ReLU6Layer);

class ThresholdLayer final : public Elementwise<Threshold> {
  bool HasGradient(int /*bottom*/) const override { return false; }
  Threshold Parse(const caffe::LayerParameter& param) const override { return {param.threshold_param().threshold()}; }
};
REGISTER_LAYER("Threshold", ThresholdLayer);

class PowerLayer final : public Elementwise<Power> {
  Power Parse(const caffe::LayerParameter& param) const override {
    const caffe::PowerParameter& p = param.power_param();
    return {.power = p.power(), .scale = p.scale(), .shift = p.shift()};
  }
};
REGISTER_LAYER("Power", PowerLayer);

float LogOfBase(const Layer& layer, std::string_view field, float base) {
  if (base == -1) return 1;
  if (!(base > 0 && std::isfinite(base))) layer.FailField(field, " is ", base, "; use more than 0, or -1 for e");
  return std::log(base);
}

class ExpLayer final : public Elementwise<Exponential> {
  Exponential Parse(const caffe::LayerParameter& param) const override {
    const caffe::ExpParameter& p = param.exp_param();
    const float log_base = LogOfBase(*this, "exp_param.base", p.base());
    return {.scale = log_base * p.scale(), .shift = log_base * p.shift()};
  }
};
REGISTER_LAYER("Exp", ExpLayer);

class LogLayer final : public Elementwise<Logarithm> {
  Logarithm Parse(const caffe::LayerParameter& param) const override {
    const caffe::LogParameter& p = param.log_param();
    if (p.base() == 1) FailField("log_param.base", " is 1, which has no logarithms; use another, or -1 for e");
    return {.factor = 1 / LogOfBase(*this, "log_param.base", p.base()), .scale = p.scale(), .shift = p.shift()};
  }
};
REGISTER_LAYER("Log", LogLayer);

}  // namespace
}  // namespace framework
