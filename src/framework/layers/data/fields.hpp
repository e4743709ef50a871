// Reads and checks the fields that the data layers have in common. In each function, `message` is the name of the
// layer's message, such as "data_param".
#pragma once

#include <cstdint>
#include <filesystem>
#include <initializer_list>
#include <string>
#include <string_view>

#include "framework/data/record_stream.hpp"
#include "framework/data/transform.hpp"
#include "framework/kit/context.hpp"
#include "framework/layer.hpp"

namespace framework {

// Returns the resolved path in `source`. If the field is empty, the error asks for `expected`, such as "a database".
std::filesystem::path SourceField(const Layer& layer, std::string_view message, const std::string& source,
                                  std::string_view expected);
std::int64_t BatchSizeField(const Layer& layer, std::string_view message, std::int64_t batch_size);
void CheckNewSizeFields(const Layer& layer, std::string_view message, std::int64_t new_height, std::int64_t new_width);

// A mask is resized by nearest neighbour. Only a layer that `is_for_boxes` may have SSD's augmentation.
Transform TransformOf(const Layer& layer, const SourceUse& use, bool is_for_boxes = false);

// Throws if transform_param has one of these fields, which the layer would not apply.
void RefuseTransformFields(const Layer& layer, std::initializer_list<const char*> names);

// These two are for the layers that have a data_param.
RecordStream RecordsOf(const Layer& layer);
Colour ColourOfEncoded(const Layer& layer);

// Only the old `layers { }` syntax honours transform fields in the layer's own message. Elsewhere they are an error,
// unless transform_param says the same.
void RefuseMisplacedTransformFields(const Layer& layer, const google::protobuf::Message& settings);

}  // namespace framework
