#include "framework/families/detection/layers/rcnn.hpp"

#include <google/protobuf/text_format.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "framework/families/detection/layers/priors.hpp"
#include "framework/io/field_checker.hpp"
#include "framework/io/syntax_error.hpp"

namespace framework::detection {
namespace {

constexpr char kParamStr[] = "python_param.param_str";

void MergeEntry(const Layer& layer, const std::string& key, const YAML::Node& value,
                google::protobuf::Message& fields) {
  const google::protobuf::Descriptor& schema = *fields.GetDescriptor();
  const google::protobuf::FieldDescriptor* field = schema.FindFieldByName(key);
  if (field == nullptr && key.ends_with('s')) field = schema.FindFieldByName(key.substr(0, key.size() - 1));
  if (field == nullptr) {
    std::string known;
    for (int i = 0; i < schema.field_count(); ++i) known += Text(i == 0 ? "" : ", ", schema.field(i)->name());
    layer.FailField(kParamStr, " has \"", key, "\", and the native layer that stands in for the module knows only ",
                    known, "; remove it, or make the module importable");
  }
  const auto merge = [&](const YAML::Node& entry) {
    if (entry.IsScalar() && field->cpp_type() == google::protobuf::FieldDescriptor::CPPTYPE_STRING) {
      return fields.GetReflection()->SetString(&fields, field, entry.Scalar());
    }
    FirstSyntaxError ignored;
    google::protobuf::TextFormat::Parser parser;
    parser.RecordErrorsTo(&ignored);
    if (entry.IsScalar() && parser.ParseFieldValueFromString(entry.Scalar(), field, &fields)) return;
    layer.FailField(kParamStr, " has a value for \"", key, "\" that is no ", field->type_name());
  };
  if (!field->is_repeated() || !value.IsSequence()) return merge(value);
  for (const YAML::Node& entry : value) merge(entry);
}

}  // namespace

void MergeParamStr(const Layer& layer, google::protobuf::Message& fields) {
  constexpr std::size_t kLongest = 1 << 16;
  if (layer.type() != "Python") return;
  const std::string& text = layer.param().python_param().param_str();
  if (text.size() > kLongest) layer.FailField(kParamStr, " has ", text.size(), " characters; the limit is ", kLongest);
  try {
    const YAML::Node root = YAML::Load(text);
    if (!root.IsNull() && !root.IsMap())
      layer.FailField(kParamStr, " has no keys; write it as in \"'feat_stride': 16\"");
    for (const auto& entry : root) MergeEntry(layer, entry.first.Scalar(), entry.second, fields);
  } catch (const YAML::Exception& error) {
    layer.FailField(kParamStr, " is not YAML: ", error.msg);
  }
}

std::vector<DecodeAnchors::Anchor> AnchorsOf(const Layer& layer, std::string_view message, std::uint32_t stride,
                                             std::uint32_t base_size,
                                             const google::protobuf::RepeatedField<float>& ratios,
                                             const google::protobuf::RepeatedField<float>& scales) {
  const FieldChecker check(layer.origin().Field(message), std::string(message));
  check.Positive("feat_stride", static_cast<float>(stride));
  check.Positive("base_size", static_cast<float>(base_size));
  const auto or_default = [](const auto& stated, std::vector<float> defaults) {
    return stated.empty() ? std::move(defaults) : std::vector<float>(stated.begin(), stated.end());
  };
  std::vector<DecodeAnchors::Anchor> anchors;
  for (const float ratio : or_default(ratios, {0.5, 1, 2})) {
    check.Positive("ratio", ratio);
    // Halves are rounded to the even number, as NumPy rounds them.
    const double width = std::nearbyint(base_size / std::sqrt(double{ratio}));
    const double height = std::nearbyint(width * ratio);
    for (const float scale : or_default(scales, {8, 16, 32})) {
      check.Positive("scale", scale);
      anchors.push_back({static_cast<float>(width * scale), static_cast<float>(height * scale)});
    }
  }
  return anchors;
}

std::vector<LabelledBox> ReadTrueBoxes(const Layer& layer, const Blob& blob, const std::string& described) {
  if (blob.num_axes() < 2 || blob.count(1) < 5)
    layer.Fail(described, " has to have a row for each object: x1, y1, x2, y2 and its label");
  std::vector<LabelledBox> boxes;
  for (std::int64_t i = 0; i < blob.num(); ++i) {
    const float* row = blob.cpu_data() + i * blob.count(1);
    const Box box = Box::From(row);
    if (!(box.width() >= 0 && box.height() >= 0 && std::isfinite(box.width() + box.height()))) {
      layer.Fail("object ", i, " in ", described, " has the corners ", box.x1, ", ", box.y1, ", ", box.x2, ", ", box.y2,
                 "; give finite ones, with the top left first");
    }
    boxes.push_back({box, row[4]});
  }
  return boxes;
}

std::array<float, 4> OffsetsBetween(const Box& from, const Box& to) {
  const auto outline = [](const Box& box) { return Box{box.x1, box.y1, box.x2 + 1, box.y2 + 1}; };
  const Lanes<4> offsets = Encode(BoxCode::kCentreSize, outline(from), outline(to));
  return {offsets[0], offsets[1], offsets[2], offsets[3]};
}

void Subsample(std::vector<std::int64_t>& indices, std::int64_t most, RandomStream& random) {
  if (std::ssize(indices) <= most) return;
  for (std::int64_t i = 0; i < most; ++i) std::swap(indices[i], indices[i + random.Below(std::ssize(indices) - i)]);
  indices.resize(most);
}

}  // namespace framework::detection
