// The steps of Upgrade(), one for each old syntax, and their helpers. Each step leaves a newer net unchanged.
#pragma once

#include <google/protobuf/message.h>

#include <string>
#include <string_view>
#include <vector>

#include "framework/definition.hpp"

namespace framework {

void UpgradeV0Layers(NetDefinition& net);         // Turns `layers { layer { ... } }` into V1 layers.
void UpgradeTransformFields(NetDefinition& net);  // Moves a V1 data layer's fields into `transform_param`.
void UpgradeV1Layers(NetDefinition& net);         // Turns `layers` into `layer`.
void UpgradeInputs(NetDefinition& net);           // Turns `input` into an Input layer.

void InferForkMeanings(NetDefinition& net);      // States which fork's layer a name means, where the net shows that.
void RespellForkLayers(NetDefinition& net);      // Turns the forks' spellings of our layers and fields into ours.
void WorkOutCrops(NetDefinition& net);           // Turns AutoCrop into a Crop with offsets.
void InferDetectorSettings(NetDefinition& net);  // States what detectors' forks kept in their code or their options.

// Returns the origins of a field's `count` entries, even if the message was not read from text.
std::vector<Origin> EntryOrigins(const Origin& origin, std::string_view field, int count);

// If the field at the path `from` in `source` is set, moves it to the path `to` in `target`, and returns true. A path
// is "field" or "message.field". Enum values are matched by name, and a single value may move into a repeated field.
bool MoveField(google::protobuf::Message& source, std::string_view from, google::protobuf::Message& target,
               std::string_view to);
// Moves a field within one message, and moves its origin along with it.
void MoveField(google::protobuf::Message& message, Origin& origin, std::string_view from, std::string_view to);

}  // namespace framework
