#include "framework/layers/data/fields.hpp"

#include <google/protobuf/text_format.h>

#include <algorithm>

#include "framework/data/item_order.hpp"
#include "framework/io/files.hpp"
#include "framework/layers/data/pairing.hpp"

namespace framework {

std::filesystem::path SourceField(const Layer& layer, std::string_view message, const std::string& source,
                                  std::string_view expected) {
  if (source.empty()) layer.FailField(Text(message, ".source"), " is missing; name ", expected);
  return ResolvePath(source, layer.origin().file());
}

std::int64_t BatchSizeField(const Layer& layer, std::string_view message, std::int64_t batch_size) {
  if (batch_size == 0) layer.FailField(Text(message, ".batch_size"), " is 0 or missing; use 1 or more");
  return batch_size;
}

void CheckNewSizeFields(const Layer& layer, std::string_view message, std::int64_t new_height, std::int64_t new_width) {
  constexpr std::int64_t kLongestSide = 1 << 15;
  if ((new_height == 0) == (new_width == 0) && std::max(new_height, new_width) <= kLongestSide) return;
  layer.FailField(Text(message, ".new_height"), " is ", new_height, " and new_width is ", new_width,
                  "; set both, from 1 to ", kLongestSide, ", or neither");
}

Transform TransformOf(const Layer& layer, const SourceUse& use, bool is_for_boxes) {
  caffe::TransformationParameter param = layer.param().transform_param();
  if (!is_for_boxes) RefuseTransformFields(layer, {"distort_param", "expand_param", "emit_constraint"});
  if (is_for_boxes) RefuseTransformFields(layer, {"random_resized_crop"});
  if (HoldsMasks(use)) {
    RefuseTransformFields(layer, {"noise_param", "color_jitter"});
    if (param.has_resize_param()) {
      param.mutable_resize_param()->clear_interp_mode();
      param.mutable_resize_param()->add_interp_mode(caffe::ResizeParameter::NEAREST);
    }
  }
  return {param, layer.origin().Field("transform_param"), layer.phase(), layer.seed()};
}

void RefuseTransformFields(const Layer& layer, std::initializer_list<const char*> names) {
  const caffe::TransformationParameter& param = layer.param().transform_param();
  for (const char* name : names) {
    using Fields = caffe::TransformationParameter;
    if (!Fields::GetReflection()->HasField(param, Fields::GetDescriptor()->FindFieldByName(name))) continue;
    layer.FailField(Text("transform_param.", name), " is not applied to this layer's data; remove it");
  }
}

RecordStream RecordsOf(const Layer& layer) {
  const caffe::DataParameter& settings = layer.param().data_param();
  RefuseMisplacedTransformFields(layer, settings);
  const Backend backend = settings.backend() == caffe::DataParameter::LMDB ? Backend::kLmdb : Backend::kLevelDb;
  RecordStream records(Database::Open(SourceField(layer, "data_param", settings.source(), "a database"), backend),
                       RandomSkip(settings.rand_skip(), layer.seed()));
  if (settings.shuffle()) records.Shuffle(layer.seed());
  return records;
}

Colour ColourOfEncoded(const Layer& layer) {
  const caffe::TransformationParameter& transform = layer.param().transform_param();
  if (transform.force_color() && transform.force_gray()) {
    layer.FailField("transform_param.force_gray", " contradicts force_color; keep one of them");
  }
  if (transform.force_gray()) return Colour::kGrey;
  return transform.force_color() || layer.param().data_param().force_encoded_color() ? Colour::kBgr : Colour::kAsStored;
}

void RefuseMisplacedTransformFields(const Layer& layer, const google::protobuf::Message& settings) {
  const auto value_in = [](const google::protobuf::Message& message, const char* name) {
    std::string text;
    google::protobuf::TextFormat::PrintFieldValueToString(message, message.GetDescriptor()->FindFieldByName(name), -1,
                                                          &text);
    return text;
  };
  for (const char* name : {"scale", "mean_file", "crop_size", "mirror"}) {
    if (!settings.GetReflection()->HasField(settings, settings.GetDescriptor()->FindFieldByName(name))) continue;
    if (value_in(settings, name) == value_in(layer.param().transform_param(), name)) continue;
    layer.Fail("it has ", name, " outside transform_param, where that has no effect; move it there, or remove it");
  }
}

}  // namespace framework
