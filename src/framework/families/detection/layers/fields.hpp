// Checks that the detection layers share.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "framework/families/detection/detection.hpp"
#include "framework/families/detection/nms.hpp"
#include "framework/io/field_checker.hpp"
#include "framework/layer.hpp"

namespace framework::detection {

// From a NonMaximumSuppressionParameter, which is `field` of the layer.
NmsRule NmsRuleOf(const Layer& layer, std::string_view field, const caffe::NonMaximumSuppressionParameter& nms);
int TopKOf(const caffe::NonMaximumSuppressionParameter& nms);

// The field num_classes of the layer's `message`, with the background among them unless that is -1.
void CheckClasses(const Layer& layer, std::string_view message, std::int64_t classes, std::int64_t background);

// `description` names the bottom.
void CheckGroundTruthShape(const Layer& layer, const Blob& ground_truths, const std::string& description);
void CheckTrueClass(const Layer& layer, const GroundTruth& ground_truth, std::int64_t classes, std::int64_t background);

}  // namespace framework::detection
