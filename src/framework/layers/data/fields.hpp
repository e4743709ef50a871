// The fields that the data layers' messages share. `message` is a field of the layer, such as "data_param".
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

#include "framework/data/record_stream.hpp"
#include "framework/data/transform.hpp"
#include "framework/layer.hpp"

namespace framework {

// The path in `source`. `expected`, such as "a database", is for the error if there is none.
std::filesystem::path SourceField(const Layer& layer, std::string_view message, const std::string& source,
                                  std::string_view expected);
std::int64_t BatchSizeField(const Layer& layer, std::string_view message, std::int64_t batch_size);
void CheckNewSizeFields(const Layer& layer, std::string_view message, std::int64_t new_height, std::int64_t new_width);

Transform TransformOf(const Layer& layer);

// For the layers that have a data_param.
RecordStream RecordsOf(const Layer& layer);
Colour ColourOfEncoded(const Layer& layer);

// Only `layers { }` of the old syntax may keep the transform in the layer's own message.
void WarnOfIgnoredTransformFields(const Layer& layer, const google::protobuf::Message& settings);

}  // namespace framework
