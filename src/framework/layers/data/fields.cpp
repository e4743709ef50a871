#include "framework/layers/data/fields.hpp"

#include <glog/logging.h>

#include <algorithm>

#include "framework/data/item_order.hpp"
#include "framework/io/files.hpp"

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

Transform TransformOf(const Layer& layer) {
  return {layer.param().transform_param(), layer.origin().Field("transform_param"), layer.phase(), layer.seed()};
}

RecordStream RecordsOf(const Layer& layer) {
  const caffe::DataParameter& settings = layer.param().data_param();
  WarnOfIgnoredTransformFields(layer, settings);
  const Backend backend = settings.backend() == caffe::DataParameter::LMDB ? Backend::kLmdb : Backend::kLevelDb;
  return {Database::Open(SourceField(layer, "data_param", settings.source(), "a database"), backend),
          RandomSkip(settings.rand_skip(), layer.seed())};
}

Colour ColourOfEncoded(const Layer& layer) {
  const caffe::TransformationParameter& transform = layer.param().transform_param();
  if (transform.force_color() && transform.force_gray()) {
    layer.FailField("transform_param.force_gray", " contradicts force_color; keep one of them");
  }
  if (transform.force_gray()) return Colour::kGrey;
  return transform.force_color() || layer.param().data_param().force_encoded_color() ? Colour::kBgr : Colour::kAsStored;
}

void WarnOfIgnoredTransformFields(const Layer& layer, const google::protobuf::Message& settings) {
  for (const char* name : {"scale", "mean_file", "crop_size", "mirror"}) {
    if (!settings.GetReflection()->HasField(settings, settings.GetDescriptor()->FindFieldByName(name))) continue;
    LOG(WARNING) << "Layer \"" << layer.name() << "\" has " << name << " outside transform_param, where it has no "
                 << "effect, as in Caffe; move it there";
  }
}

}  // namespace framework
