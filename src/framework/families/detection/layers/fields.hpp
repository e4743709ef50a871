// The checks of fields and bottoms that the detection layers share.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "framework/families/detection/detection.hpp"
#include "framework/families/detection/nms.hpp"
#include "framework/io/field_checker.hpp"
#include "framework/layer.hpp"

namespace framework::detection {

// Checks and converts the NMS settings. `field` is their path in the layer, for errors.
NmsRule NmsRuleOf(const Layer& layer, std::string_view field, const caffe::NonMaximumSuppressionParameter& nms);
int TopKOf(const caffe::NonMaximumSuppressionParameter& nms);

// Checks num_classes in the layer's `message`, and that `background` is one of the classes, or -1 for none.
void CheckClasses(const Layer& layer, std::string_view message, std::int64_t classes, std::int64_t background);

// `description` names the bottom in errors.
void CheckGroundTruthShape(const Layer& layer, const Blob& ground_truths, const std::string& description);
void CheckGroundTruthClass(const Layer& layer, const GroundTruth& ground_truth, std::int64_t classes,
                           std::int64_t background);

}  // namespace framework::detection
