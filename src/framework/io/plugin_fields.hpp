// The fields that plugins add to LayerParameter.
//
// A compiled schema cannot gain fields, so text is parsed and printed with a copy of the schema that has them. In the
// compiled messages they are entries of `plugin_field`, by name, so that plugins need not agree on field numbers.
#pragma once

#include <google/protobuf/message.h>

#include <memory>
#include <string>

namespace framework {

// Throws if the name is taken by the schema, or by a plugin's field of another type.
void AddPluginField(const std::string& name, const google::protobuf::Descriptor& type);

// Copies a message of the schema into a type that has the plugins' fields. Returns null if no plugin has added a field.
std::unique_ptr<google::protobuf::Message> WithPluginFields(const google::protobuf::Message& message);
// Copies a message that WithPluginFields made back into the compiled type.
void CopyFromExtended(const google::protobuf::Message& extended, google::protobuf::Message& message);

}  // namespace framework
