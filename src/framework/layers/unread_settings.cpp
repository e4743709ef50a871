#include "framework/layers/unread_settings.hpp"

#include <google/protobuf/descriptor.h>

#include <algorithm>
#include <string_view>

#include "framework/io/folded_name.hpp"

namespace framework {
namespace {

using Field = google::protobuf::FieldDescriptor;

constexpr std::string_view kSuffix = "_param";

const Field* MessageNamedAfter(const std::string& type) {
  static const auto kMessages = [] {
    std::map<std::string, const Field*> messages;
    const google::protobuf::Descriptor& schema = *caffe::LayerParameter::GetDescriptor();
    for (int i = 0; i < schema.field_count(); ++i) messages[FoldedName(schema.field(i)->name())] = schema.field(i);
    return messages;
  }();
  const auto found = kMessages.find(FoldedName(Text(type, kSuffix)));
  return found == kMessages.end() ? nullptr : found->second;
}

}  // namespace

std::vector<Error> FindUnreadSettings(const caffe::LayerParameter& param, const Origin& origin) {
  const Field* own = MessageNamedAfter(param.type());
  const auto shared = SharedSettings().find(param.type());
  if (own == nullptr && shared == SharedSettings().end()) return {};

  std::vector<const Field*> fields;
  caffe::LayerParameter::GetReflection()->ListFields(param, &fields);
  std::vector<Error> unread;
  for (const Field* field : fields) {
    const std::string_view name = field->name();
    if (field == own || !name.ends_with(kSuffix)) continue;
    const std::string_view stem = name.substr(0, name.size() - kSuffix.size());
    // Each loss checks loss_param itself. A loss that was turned into a Softmax for deployment often keeps it.
    // quantization_param is a hint for any type.
    if (stem == "loss" || stem == "quantization" ||
        (shared != SharedSettings().end() && std::ranges::count(shared->second, stem) > 0))
      continue;
    if (caffe::LayerParameter::GetReflection()->GetMessage(param, field).ByteSizeLong() == 0) continue;
    unread.emplace_back(origin.Field(name), Text(name, " has no effect on this type; remove it, or correct the type"))
        .BlameLayer(origin, param.name(), param.type());
  }
  return unread;
}

}  // namespace framework
