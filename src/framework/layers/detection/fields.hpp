// Checks that the detection layers share.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "framework/detection/detection.hpp"
#include "framework/detection/suppression.hpp"
#include "framework/io/field_checker.hpp"
#include "framework/layer.hpp"

namespace framework {

// From a NonMaximumSuppressionParameter, which is `field` of the layer.
SuppressionRule SuppressionOf(const Layer& layer, std::string_view field,
                              const caffe::NonMaximumSuppressionParameter& nms);
int TopKOf(const caffe::NonMaximumSuppressionParameter& nms);

// The field num_classes of the layer's `message`, with the background among them unless that is -1.
void CheckClasses(const Layer& layer, std::string_view message, std::int64_t classes, std::int64_t background);

// `description` names the bottom.
void CheckTruthShape(const Layer& layer, const Blob& truths, const std::string& description);
void CheckTrueClass(const Layer& layer, const TrueBox& truth, std::int64_t classes, std::int64_t background);

}  // namespace framework
