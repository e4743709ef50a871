// Reads and writes protobuf's text format, and records the line of every field.
#pragma once

#include <google/protobuf/message.h>

#include <filesystem>
#include <string>

#include "framework/error.hpp"

namespace framework {

inline constexpr int kMaxPrototxtNesting = 32;

// Throws if the text has more than kMaxLayers layers. Parsed, they would take a hundred times the memory of the text.
void CheckLayerCount(const std::string& text, const std::string& name);

// Writes the file atomically.
void WritePrototxt(const std::filesystem::path& file, const google::protobuf::Message& message);

// Parses decoded text into `message`, which may be of any type of the schema. `name` stands for the file in errors and
// origins.
Origin ParsePrototxt(const std::string& text, const std::string& name, google::protobuf::Message& message);

}  // namespace framework
