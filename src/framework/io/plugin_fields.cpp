#include "framework/io/plugin_fields.hpp"

#include <google/protobuf/descriptor.pb.h>
#include <google/protobuf/descriptor_database.h>
#include <google/protobuf/dynamic_message.h>

#include <algorithm>
#include <functional>
#include <mutex>
#include <utility>
#include <vector>

#include "caffe.pb.h"
#include "framework/error.hpp"

namespace framework {
namespace {

namespace pb = google::protobuf;

constexpr char kPackage[] = "caffe_with_plugins";
constexpr int kFirstNumber = 500'000'000;  // This is far above the field numbers of every fork.

struct AddedField {
  std::string name;
  const pb::Descriptor* type;
};

// Makes the message's fields refer to the copy's types.
void MoveToPackage(pb::DescriptorProto& message) {
  for (pb::FieldDescriptorProto& field : *message.mutable_field()) {
    if (!field.has_type_name()) continue;
    field.mutable_type_name()->replace(1, caffe::LayerParameter::descriptor()->file()->package().size(), kPackage);
  }
  for (pb::DescriptorProto& nested : *message.mutable_nested_type()) MoveToPackage(nested);
}

// The copy has a package of its own, because a plugin's messages may refer to the original.
pb::FileDescriptorProto CopySchemaWith(const std::vector<AddedField>& fields) {
  pb::FileDescriptorProto file;
  caffe::LayerParameter::descriptor()->file()->CopyTo(&file);
  file.set_name(Text(kPackage, ".proto"));
  file.set_package(kPackage);
  for (pb::DescriptorProto& message : *file.mutable_message_type()) MoveToPackage(message);

  pb::DescriptorProto& layer = *file.mutable_message_type(caffe::LayerParameter::descriptor()->index());
  for (int i = 0; i < std::ssize(fields); ++i) {
    pb::FieldDescriptorProto& field = *layer.add_field();
    field.set_name(fields[i].name);
    field.set_number(kFirstNumber + i);
    field.set_label(pb::FieldDescriptorProto::LABEL_OPTIONAL);
    field.set_type(pb::FieldDescriptorProto::TYPE_MESSAGE);
    field.set_type_name(Text('.', fields[i].type->full_name()));
    const std::string source(fields[i].type->file()->name());
    if (std::ranges::count(file.dependency(), source) == 0) file.add_dependency(source);
  }
  return file;
}

struct ExtendedSchema {
  explicit ExtendedSchema(std::vector<AddedField> added) : fields(std::move(added)) {
    copy.Add(CopySchemaWith(fields));
  }

  std::vector<AddedField> fields;
  pb::DescriptorPoolDatabase compiled{*pb::DescriptorPool::generated_pool()};
  pb::SimpleDescriptorDatabase copy;
  pb::MergedDescriptorDatabase both{&copy, &compiled};
  pb::DescriptorPool pool{&both};
  pb::DynamicMessageFactory factory{&pool};
};

// A schema is never destroyed, since another thread may still hold a message of it when a plugin adds a field.
std::mutex mutex;
std::vector<ExtendedSchema*>& Schemas() {
  static auto& schemas = *new std::vector<ExtendedSchema*>;
  return schemas;
}

ExtendedSchema* LatestSchema() {
  const std::scoped_lock lock(mutex);
  return Schemas().empty() ? nullptr : Schemas().back();
}

void ForEachLayer(pb::Message& message, const std::function<void(caffe::LayerParameter&)>& visit) {
  if (auto* layer = dynamic_cast<caffe::LayerParameter*>(&message)) return visit(*layer);
  const pb::Reflection& reflection = *message.GetReflection();
  std::vector<const pb::FieldDescriptor*> fields;
  reflection.ListFields(message, &fields);
  for (const pb::FieldDescriptor* field : fields) {
    if (field->message_type() == nullptr) continue;
    if (!field->is_repeated()) ForEachLayer(*reflection.MutableMessage(&message, field), visit);
    for (int i = 0; field->is_repeated() && i < reflection.FieldSize(message, field); ++i) {
      ForEachLayer(*reflection.MutableRepeatedMessage(&message, field, i), visit);
    }
  }
}

}  // namespace

void AddPluginField(const std::string& name, const pb::Descriptor& type) {
  if (caffe::LayerParameter::descriptor()->FindFieldByName(name) != nullptr) {
    throw Error(Text("the field ", name, " is part of the schema already; give the plugin's another name"));
  }
  const std::scoped_lock lock(mutex);
  std::vector<AddedField> fields = Schemas().empty() ? std::vector<AddedField>{} : Schemas().back()->fields;
  if (const auto taken = std::ranges::find(fields, name, &AddedField::name); taken != fields.end()) {
    if (taken->type == &type) return;
    throw Error(Text("the field ", name, " belongs to another plugin, as a ", taken->type->full_name(),
                     "; rename one of the two"));
  }
  fields.push_back({name, &type});
  Schemas().push_back(new ExtendedSchema(std::move(fields)));
}

std::unique_ptr<pb::Message> WithPluginFields(const pb::Message& message) {
  ExtendedSchema* schema = LatestSchema();
  if (schema == nullptr) return nullptr;
  const std::unique_ptr<pb::Message> numbered(message.New());
  numbered->CopyFrom(message);
  ForEachLayer(*numbered, [&](caffe::LayerParameter& layer) {
    for (int i = layer.plugin_field_size(); i-- > 0;) {
      const auto field = std::ranges::find(schema->fields, layer.plugin_field(i).name(), &AddedField::name);
      if (field == schema->fields.end()) continue;
      layer.mutable_unknown_fields()->AddLengthDelimited(
          kFirstNumber + static_cast<int>(field - schema->fields.begin()), layer.plugin_field(i).message());
      layer.mutable_plugin_field()->DeleteSubrange(i, 1);
    }
  });
  const pb::Descriptor* type = schema->pool.FindMessageTypeByName(Text(kPackage, '.', message.GetDescriptor()->name()));
  std::unique_ptr<pb::Message> extended(schema->factory.GetPrototype(type)->New());
  if (!extended->ParsePartialFromString(numbered->SerializePartialAsString())) {
    throw Error("a layer's plugin_field is damaged, or was written with another version of its plugin");
  }
  return extended;
}

void CopyFromExtended(const pb::Message& extended, pb::Message& message) {
  if (!message.ParsePartialFromString(extended.SerializePartialAsString())) throw Error("the net is too large to copy");
  const std::vector<AddedField>& fields = LatestSchema()->fields;  // A later schema only appends fields.
  ForEachLayer(message, [&](caffe::LayerParameter& layer) {
    const pb::UnknownFieldSet& unknown = layer.unknown_fields();
    for (int i = 0; i < unknown.field_count(); ++i) {
      caffe::PluginField& entry = *layer.add_plugin_field();
      entry.set_name(fields.at(unknown.field(i).number() - kFirstNumber).name);
      entry.set_message(std::string(unknown.field(i).length_delimited()));
    }
    layer.mutable_unknown_fields()->Clear();
  });
}

}  // namespace framework
