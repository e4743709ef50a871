// Reads and checks the fields that the data layers have in common. In each function, `message` is the name of the
// layer's message, such as "data_param".
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

#include "framework/data/record_stream.hpp"
#include "framework/data/transform.hpp"
#include "framework/layer.hpp"

namespace framework {

// Returns the resolved path in `source`. If the field is empty, the error asks for `expected`, such as "a database".
std::filesystem::path SourceField(const Layer& layer, std::string_view message, const std::string& source,
                                  std::string_view expected);
std::int64_t BatchSizeField(const Layer& layer, std::string_view message, std::int64_t batch_size);
void CheckNewSizeFields(const Layer& layer, std::string_view message, std::int64_t new_height, std::int64_t new_width);

Transform TransformOf(const Layer& layer);

// These two are for the layers that have a data_param.
RecordStream RecordsOf(const Layer& layer);
Colour ColourOfEncoded(const Layer& layer);

// Warns of transform fields in the layer's own message, where only the old `layers { }` syntax honours them.
void WarnOfIgnoredTransformFields(const Layer& layer, const google::protobuf::Message& settings);

}  // namespace framework
