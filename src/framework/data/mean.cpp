#include "framework/data/mean.hpp"

#include <algorithm>
#include <cmath>

#include "framework/io/blob_proto.hpp"
#include "framework/io/field_checker.hpp"
#include "framework/io/files.hpp"

namespace framework {
namespace {

Mean ReadMeanFile(const std::filesystem::path& file) {
  Blob blob;
  ReadBlobFile(file, blob);
  Shape shape = blob.shape();
  if (shape.size() == 4 && shape[0] == 1) shape.erase(shape.begin());
  if (shape.size() == 2) shape.insert(shape.begin(), 1);
  if (shape.size() != 3) {
    throw Error(Origin(file.string()), Text("has the shape ", ToString(blob.shape()),
                                            "; a mean file holds one image, as channels x height x width"));
  }
  return {.values = {blob.values().begin(), blob.values().end()},
          .channels = static_cast<int>(shape[0]),
          .height = static_cast<int>(shape[1]),
          .width = static_cast<int>(shape[2]),
          .file = file.string()};
}

}  // namespace

Mean ReadMean(const caffe::TransformationParameter& param, const Origin& origin) {
  if (param.has_mean_file() && param.mean_value_size() > 0) {
    throw Error(origin.Field("mean_value"), "transform_param has both mean_file and mean_value; keep one of them");
  }
  Mean mean;
  if (param.has_mean_file()) {
    mean = ReadMeanFile(ResolvePath(param.mean_file(), origin.file()));
  } else if (param.mean_value_size() > 0) {
    mean = {.values = {param.mean_value().begin(), param.mean_value().end()}, .channels = param.mean_value_size()};
  }
  if (!std::ranges::all_of(mean.values, [](float value) { return std::isfinite(value); })) {
    const char* field = mean.is_image() ? "mean_file" : "mean_value";
    throw Error(origin.Field(field), Text("transform_param.", field, " holds a value that is not finite"));
  }
  for (const float deviation : param.std_value())
    FieldChecker(origin, "transform_param").Positive("std_value", deviation);
  if (!param.std_value().empty()) mean.deviations.assign(param.std_value().begin(), param.std_value().end());
  return mean;
}

}  // namespace framework
