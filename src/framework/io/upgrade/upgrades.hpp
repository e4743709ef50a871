// The steps of Upgrade(), one for each old syntax, and what they share. Each leaves a newer net as it is.
#pragma once

#include <google/protobuf/message.h>

#include <string>
#include <string_view>
#include <vector>

#include "framework/definition.hpp"

namespace framework {

void UpgradeV0Layers(NetDefinition& net);         // `layers { layer { ... } }` to V1.
void UpgradeTransformFields(NetDefinition& net);  // From a V1 data layer's own message to `transform_param`.
void UpgradeV1Layers(NetDefinition& net);         // `layers` to `layer`.
void UpgradeInputs(NetDefinition& net);           // `input` to an Input layer.

// The origins of a field's `count` entries, even if the message was not read from text.
std::vector<Origin> EntryOrigins(const Origin& origin, std::string_view field, int count);

// If the field at the path `from` in `source` is set, moves it to the path `to` in `target`, and returns true. A path
// is "field" or "message.field". Enum values go by name, and a single value may join a repeated field.
bool MoveField(google::protobuf::Message& source, std::string_view from, google::protobuf::Message& target,
               std::string_view to);
// The same within one message, for the field's origin too.
void MoveField(google::protobuf::Message& message, Origin& origin, std::string_view from, std::string_view to);

}  // namespace framework
