// What the layers of Faster R-CNN share. Boxes are in pixels, and their corners are the first and the last pixel
// inside.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include "framework/box.hpp"
#include "framework/families/detection/layers/proposal_kernels.hpp"
#include "framework/kit/random.hpp"
#include "framework/layer.hpp"

namespace framework::detection {

// Merges the YAML in a Python layer's param_str into `fields`, if the layer stands in for one. A key names a field, or
// its plural does.
void MergeParamStr(const Layer& layer, google::protobuf::Message& fields);

template <class Fields>
Fields WithParamStr(const Layer& layer, Fields fields) {
  MergeParamStr(layer, fields);
  return fields;
}

// Returns the anchors of one cell. `message` is the name of the fields' message, for errors.
std::vector<DecodeAnchors::Anchor> AnchorsOf(const Layer& layer, std::string_view message, std::uint32_t stride,
                                             std::uint32_t base_size,
                                             const google::protobuf::RepeatedField<float>& ratios,
                                             const google::protobuf::RepeatedField<float>& scales);

struct LabelledBox {
  Box box;
  float label = 0;
};

// Reads a bottom with rows of x1, y1, x2, y2 and a label, and perhaps more columns. `described` names it in errors.
std::vector<LabelledBox> ReadTrueBoxes(const Layer& layer, const Blob& blob, const std::string& described);

// Returns the four offsets that turn one box into another.
std::array<float, 4> OffsetsBetween(const Box& from, const Box& to);

// Keeps `most` of the indices, at random.
void Subsample(std::vector<std::int64_t>& indices, std::int64_t most, RandomStream& random);

}  // namespace framework::detection
