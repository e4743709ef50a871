// Translates the key `activation`.
#include <algorithm>
#include <functional>

#include "framework/families/darknet/cfg/sections.hpp"

namespace framework::darknet {
namespace {

template <class Value>
using Choices = std::vector<std::pair<std::string, Value>>;

template <class Value>
Value ChooseActivation(const Section& section, Choices<Value> choices, std::string_view fallback) {
  std::iter_swap(choices.begin(),
                 std::ranges::find(choices, fallback, [](const auto& choice) { return choice.first; }));
  return section.Choose("activation", choices);
}

struct LayerRecipe {
  const char* type = nullptr;  // The linear activation needs no layer.
  std::function<void(caffe::LayerParameter&)> set_fields = [](caffe::LayerParameter& /*layer*/) {};
};

LayerRecipe Leaky(float slope) {
  return {"ReLU", [slope](caffe::LayerParameter& layer) { layer.mutable_relu_param()->set_negative_slope(slope); }};
}

LayerRecipe Rare(caffe::DarknetActivationParameter::Function function) {
  return {"DarknetActivation", [function](caffe::LayerParameter& layer) {
            layer.mutable_darknet_activation_param()->set_function(function);
          }};
}

LayerRecipe Shares(caffe::NormalizeChannelsParameter::Term term) {
  return {"NormalizeChannels",
          [term](caffe::LayerParameter& layer) { layer.mutable_normalize_channels_param()->set_term(term); }};
}

void ClipToOne(caffe::LayerParameter& layer) {
  layer.mutable_clip_param()->set_min(-1);
  layer.mutable_clip_param()->set_max(1);
}

}  // namespace

void AddActivation(NetBuilder& builder, std::string_view fallback) {
  using Function = caffe::DarknetActivationParameter;
  using Term = caffe::NormalizeChannelsParameter;
  static const Choices<LayerRecipe> kRecipes = {{"linear", {}},
                                                {"leaky", Leaky(0.1F)},
                                                {"relu", {"ReLU"}},
                                                {"logistic", {"Sigmoid"}},
                                                {"tanh", {"TanH"}},
                                                {"swish", {"Swish"}},
                                                {"silu", {"Swish"}},
                                                {"mish", {"Mish"}},
                                                {"relu6", {"ReLU6"}},
                                                {"elu", {"ELU"}},
                                                {"relie", Leaky(0.01F)},
                                                {"revleaky", Leaky(0.1F)},
                                                {"hardtan", {"Clip", ClipToOne}},
                                                {"ramp", Rare(Function::RAMP)},
                                                {"selu", Rare(Function::SELU)},
                                                {"gelu", Rare(Function::GELU)},
                                                {"hard_mish", Rare(Function::HARD_MISH)},
                                                {"loggy", Rare(Function::LOGGY)},
                                                {"lhtan", Rare(Function::LHTAN)},
                                                {"plse", Rare(Function::PLSE)},
                                                {"stair", Rare(Function::STAIR)},
                                                {"normalize_channels", Shares(Term::RELU)},
                                                {"normalize_channels_softmax", Shares(Term::EXP)},
                                                {"normalize_channels_softmax_maxval", Shares(Term::EXP_BELOW_MAX)}};
  const LayerRecipe recipe = ChooseActivation(builder.section(), kRecipes, fallback);
  if (recipe.type != nullptr) recipe.set_fields(builder.AddInPlace(recipe.type, "activation"));
}

caffe::ConvLSTMParameter::Activation RecurrentActivation(const Section& section, std::string_view fallback) {
  using Lstm = caffe::ConvLSTMParameter;
  return ChooseActivation<Lstm::Activation>(section,
                                            {{"linear", Lstm::LINEAR},
                                             {"leaky", Lstm::LEAKY},
                                             {"relu", Lstm::RELU},
                                             {"logistic", Lstm::LOGISTIC},
                                             {"tanh", Lstm::TANH},
                                             {"swish", Lstm::SWISH},
                                             {"mish", Lstm::MISH}},
                                            fallback);
}

FeatureMap AddActivationSection(NetBuilder& builder) {
  FeatureMap input = builder.Previous();
  builder.AddFrom("Power", {input.blob});  // This copies, so that the input keeps its values.
  AddActivation(builder, "linear");
  return input;
}

}  // namespace framework::darknet
