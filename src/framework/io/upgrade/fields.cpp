// Moves fields between messages by name, so that the upgrades can be tables.
#include <glog/logging.h>

#include <utility>

#include "framework/io/upgrade/upgrades.hpp"

namespace framework {
namespace {

namespace pb = google::protobuf;

// Splits "message.field" into its two parts. The first part is empty for a plain "field".
std::pair<std::string, std::string> Split(std::string_view path) {
  const std::size_t dot = path.find('.');
  if (dot == std::string_view::npos) return {"", std::string(path)};
  return {std::string(path.substr(0, dot)), std::string(path.substr(dot + 1))};
}

struct Field {
  Field(pb::Message& owner, const std::string& name)
      : message(&owner), reflection(owner.GetReflection()), descriptor(owner.GetDescriptor()->FindFieldByName(name)) {
    CHECK(descriptor != nullptr) << owner.GetTypeName() << " has no field " << name;
  }

  int size() const {
    return descriptor->is_repeated() ? reflection->FieldSize(*message, descriptor)
                                     : static_cast<int>(reflection->HasField(*message, descriptor));
  }
  pb::Message& nested() const { return *reflection->MutableMessage(message, descriptor); }

  pb::Message* message;
  const pb::Reflection* reflection;
  const pb::FieldDescriptor* descriptor;
};

void MoveRepeated(const Field& from, const Field& to) {
  for (int i = 0; i < from.size(); ++i) {
    if (from.descriptor->message_type() != nullptr) {
      pb::Message* entry = from.reflection->MutableRepeatedMessage(from.message, from.descriptor, i);
      entry->GetReflection()->Swap(entry, to.reflection->AddMessage(to.message, to.descriptor));
    } else if (from.descriptor->cpp_type() == pb::FieldDescriptor::CPPTYPE_FLOAT) {
      to.reflection->AddFloat(to.message, to.descriptor,
                              from.reflection->GetRepeatedFloat(*from.message, from.descriptor, i));
    } else {
      to.reflection->AddString(to.message, to.descriptor,
                               from.reflection->GetRepeatedString(*from.message, from.descriptor, i));
    }
  }
}

void MoveSingle(const Field& from, const Field& to) {
  const pb::Reflection& in = *from.reflection;
  const pb::Reflection& out = *to.reflection;
  switch (from.descriptor->cpp_type()) {
    case pb::FieldDescriptor::CPPTYPE_MESSAGE:
      return to.nested().MergeFrom(from.nested());
    case pb::FieldDescriptor::CPPTYPE_STRING:
      return out.SetString(to.message, to.descriptor, in.GetString(*from.message, from.descriptor));
    case pb::FieldDescriptor::CPPTYPE_BOOL:
      return out.SetBool(to.message, to.descriptor, in.GetBool(*from.message, from.descriptor));
    case pb::FieldDescriptor::CPPTYPE_FLOAT:
      return out.SetFloat(to.message, to.descriptor, in.GetFloat(*from.message, from.descriptor));
    case pb::FieldDescriptor::CPPTYPE_ENUM:
      return out.SetEnum(
          to.message, to.descriptor,
          to.descriptor->enum_type()->FindValueByName(in.GetEnum(*from.message, from.descriptor)->name()));
    case pb::FieldDescriptor::CPPTYPE_INT32:
      return out.SetUInt32(to.message, to.descriptor, in.GetInt32(*from.message, from.descriptor));
    default:
      const std::uint32_t value = in.GetUInt32(*from.message, from.descriptor);
      return to.descriptor->is_repeated() ? out.AddUInt32(to.message, to.descriptor, value)
                                          : out.SetUInt32(to.message, to.descriptor, value);
  }
}

}  // namespace

std::vector<Origin> EntryOrigins(const Origin& origin, std::string_view field, int count) {
  std::vector<Origin> entries = origin.Entries(field);
  entries.resize(count, origin.AtLine(origin.line()));
  return entries;
}

bool MoveField(pb::Message& source, std::string_view from, pb::Message& target, std::string_view to) {
  const auto [old_parent, old_name] = Split(from);
  if (!old_parent.empty() && Field(source, old_parent).size() == 0) return false;
  const Field old_field(old_parent.empty() ? source : Field(source, old_parent).nested(), old_name);
  if (old_field.size() == 0) return false;

  const auto [new_parent, new_name] = Split(to);
  const Field new_field(new_parent.empty() ? target : Field(target, new_parent).nested(), new_name);
  (old_field.descriptor->is_repeated() ? MoveRepeated : MoveSingle)(old_field, new_field);
  old_field.reflection->ClearField(old_field.message, old_field.descriptor);
  return true;
}

void MoveField(pb::Message& message, Origin& origin, std::string_view from, std::string_view to) {
  if (!MoveField(message, from, message, to)) return;
  const auto [old_parent, old_name] = Split(from);
  const auto [new_parent, new_name] = Split(to);
  std::vector<Origin> entries = (old_parent.empty() ? origin : origin.Field(old_parent)).Entries(old_name);
  if (new_parent.empty()) return origin.SetEntries(new_name, std::move(entries));
  Origin parent = origin.Field(new_parent);
  parent.SetEntries(new_name, std::move(entries));
  origin.SetEntries(new_parent, {std::move(parent)});
}

}  // namespace framework
