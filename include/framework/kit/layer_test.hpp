// The test that the library's own layers pass. Link to demitasse::layer_test, and call it from any test framework:
//
//   framework::test::CheckLayer(R"(type: "Square")", {.shape = {2, 3, 5, 7}});
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "caffe.pb.h"
#include "framework/shape.hpp"

namespace framework::test {

struct Bottom {
  Shape shape;
  float low = -1;
  float high = 1;
  int classes = 0;  // If set, the bottom holds labels below this, and has no gradient.
  // The bottom is later resized to this shape. By default its first axis grows by 2.
  std::optional<Shape> next_shape;
};

struct LayerCheck {
  Shape shape;  // This is short for one bottom with the defaults.
  std::vector<Bottom> bottoms;
  int tops = 1;
  caffe::Phase phase = caffe::TRAIN;
  std::optional<float> kink;  // Inputs keep away from this value.
  bool distinct = false;      // Inputs keep away from each other, for layers that take a maximum.
  bool has_gradient = true;
};

// Checks a layer on the current device, with random inputs and parameters, and throws an Error that says what is wrong.
// `layer` is the inside of its `layer { }`, without bottoms and tops.
//
// On the CPU it holds the gradients against finite differences, and sees that the layer overwrites the bottoms'
// gradients and adds to the parameters'. On either device it holds a planned net against a fresh, unplanned one on the
// CPU: in every precision, in place and not, through changes of shape, with the bottoms in the format that a
// convolution would leave them in, and for enough passes to replay a captured graph.
void CheckLayer(std::string_view layer, LayerCheck check);

}  // namespace framework::test
