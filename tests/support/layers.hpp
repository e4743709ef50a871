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

#include "tests/support/devices.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/nets.hpp"
#include "tests/support/tensor.hpp"

namespace framework::test {

// The prototxt of the layer. It is named "layer", unless its text starts with a name.
std::string LayerText(std::string_view layer, const std::vector<std::string>& bottoms,
                      const std::vector<std::string>& tops);
std::vector<std::string> Numbered(std::string_view prefix, std::size_t count);  // "x0", "x1"...

struct Given {
  std::vector<Tensor> bottoms;
  std::vector<Tensor> parameters;  // The first few; the others keep their initial values.
  int tops = 1;
  caffe::Phase phase = caffe::TRAIN;
};

// A net of inputs "x0", "x1"... that hold the given values, and the layer with tops "y0", "y1"...
std::unique_ptr<Net> LayerNet(std::string_view layer, const Given& given);

// The first top after a pass on the current device. Bare values are one bottom of shape 1 x N.
Tensor Forward(std::string_view layer, const Given& given);
Tensor Forward(std::string_view layer, std::initializer_list<float> values);

// The gradient of the first bottom, for this gradient of the first top.
Tensor Backward(std::string_view layer, const Given& given, const std::vector<float>& top_gradient);

// The message with which the layer refuses bottoms of these shapes.
std::string SetUpError(std::string_view layer, const std::vector<Shape>& bottoms = {{2, 3, 5, 7}}, int tops = 1);

struct Bottom {
  Shape shape;
  float low = -1;
  float high = 1;
  int classes = 0;  // If set, the bottom holds labels below this, and has no gradient.
  // What it is resized to. By default the first axis grows by 2.
  std::optional<Shape> next_shape;
};

struct LayerCheck {
  Shape shape;  // Short for one bottom with the defaults.
  std::vector<Bottom> bottoms;
  int tops = 1;
  caffe::Phase phase = caffe::TRAIN;
  std::optional<float> kink;  // Inputs keep away from this value.
  bool distinct = false;      // Inputs keep away from each other, for layers that take a maximum.
  bool has_gradient = true;
};

// Checks a layer on random inputs and parameters.
//
// On the CPU: its gradients against finite differences; that it overwrites the bottoms' gradients and adds to the
// parameters'; and that a planned net, in place or not, equals a fresh unplanned one through changes of shape.
// On the GPU: that net against the CPU in every precision, with the bottoms in the format that a convolution would
// leave them in, for enough passes to replay a captured graph.
void CheckLayer(std::string_view layer, LayerCheck check);

}  // namespace framework::test
