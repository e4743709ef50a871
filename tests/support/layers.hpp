// The vocabulary of layer tests. A layer is given as the inside of its `layer { }`, without bottoms and tops:
//
//   constexpr char kLeaky[] = R"(type: "ReLU" relu_param { negative_slope: 0.5 })";
//
//   TEST_ON_DEVICES(ReLU, ScalesNegatives) { EXPECT_THAT(Forward(kLeaky, {2, -1}), Near({2, -0.5})); }
//   TEST_ON_DEVICES(ReLU, AllPathsAgree) { CheckLayer(kLeaky, {.shape = {2, 3, 5, 7}, .kink = 0}); }
#pragma once

#include <cstddef>
#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "framework/kit/layer_test.hpp"
#include "layer_test/nets.hpp"
#include "tests/support/devices.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/tensor.hpp"

namespace framework::test {

struct Given {
  std::vector<Tensor> bottoms;
  std::vector<Tensor> parameters;  // The values of the first few parameters. The others keep their initial values.
  int tops = 1;
  caffe::Phase phase = caffe::TRAIN;
};

// Builds a net of the layer, with inputs "x0", "x1"... that hold the given values, and tops "y0", "y1"...
std::unique_ptr<Net> LayerNet(std::string_view layer, const Given& given);

// Returns the first top after a pass on the current device. A plain list of values is one bottom of shape 1 x N.
Tensor Forward(std::string_view layer, const Given& given);
Tensor Forward(std::string_view layer, std::initializer_list<float> values);

// Returns the gradient of the first bottom, given this gradient of the first top.
Tensor Backward(std::string_view layer, const Given& given, const std::vector<float>& top_gradient);

// Returns the message with which the layer refuses bottoms of these shapes.
std::string SetUpError(std::string_view layer, const std::vector<Shape>& bottoms = {{2, 3, 5, 7}}, int tops = 1);

}  // namespace framework::test
