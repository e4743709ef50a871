#include "tests/support/layers.hpp"

#include <cstddef>

namespace framework::test {

std::unique_ptr<Net> LayerNet(std::string_view layer, const Given& given) {
  const std::vector<std::string> inputs = Numbered("x", given.bottoms.size());
  std::string text = "force_backward: true\n";
  for (std::size_t i = 0; i < inputs.size(); ++i) text += InputLayer(inputs[i], given.bottoms[i].shape);
  auto net = MakeNet(text + LayerText(layer, inputs, Numbered("y", given.tops)), {.phase = given.phase});
  for (std::size_t i = 0; i < inputs.size(); ++i) SetValues(net->blob(inputs[i]), given.bottoms[i]);
  for (std::size_t i = 0; i < given.parameters.size(); ++i) {
    Blob& parameter = *net->layers().back()->blobs().at(i);
    EXPECT_EQ(parameter.shape(), given.parameters[i].shape) << "parameter " << i;
    SetValues(parameter, {parameter.shape(), given.parameters[i].values});
  }
  return net;
}

Tensor Forward(std::string_view layer, const Given& given) {
  const auto net = LayerNet(layer, given);
  net->Forward();
  return Values(net->blob("y0"));
}

Tensor Forward(std::string_view layer, std::initializer_list<float> values) {
  return Forward(layer, {.bottoms = {Tensor{{1, std::ssize(values)}, values}}});
}

Tensor Backward(std::string_view layer, const Given& given, const std::vector<float>& top_gradient) {
  const auto net = LayerNet(layer, given);
  net->Forward();
  SetGradients(net->blob("y0"), {net->blob("y0").shape(), top_gradient});
  net->Backward();
  return Gradients(net->blob("x0"));
}

std::string SetUpError(std::string_view layer, const std::vector<Shape>& bottoms, int tops) {
  Given given{.tops = tops};
  for (const Shape& shape : bottoms) given.bottoms.push_back(Filled(shape, 0));
  return ErrorOf([&] { LayerNet(layer, given); });
}

}  // namespace framework::test
