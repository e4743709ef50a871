#include "framework/io/prototxt.hpp"

#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
#include <google/protobuf/text_format.h>

#include <algorithm>
#include <memory>
#include <utility>
#include <vector>

#include "framework/io/files.hpp"
#include "framework/io/limits.hpp"
#include "framework/io/plugin_fields.hpp"
#include "framework/io/syntax_error.hpp"

namespace framework {
namespace {

namespace pb = google::protobuf;

// Returns the line, counted from 1, or 0 if there is no such entry.
int LineOf(const pb::TextFormat::ParseInfoTree& tree, const pb::FieldDescriptor* field, int index) {
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"  // Only the newest protobuf has its successor.
  return tree.GetLocation(field, index).line + 1;
#pragma GCC diagnostic pop
}

// The recursion is no deeper than kMaxPrototxtNesting.
Origin CollectOrigins(const pb::Message& message, const pb::TextFormat::ParseInfoTree& tree, Origin origin) {
  const pb::Reflection& reflection = *message.GetReflection();
  std::vector<const pb::FieldDescriptor*> fields;
  reflection.ListFields(message, &fields);
  for (const pb::FieldDescriptor* field : fields) {
    const bool repeated = field->is_repeated();
    std::vector<Origin> entries(repeated ? reflection.FieldSize(message, field) : 1);
    int line = origin.line();
    for (int i = 0; i < std::ssize(entries); ++i) {
      const int index = repeated ? i : -1;
      // A list in brackets has a single location, which then serves its later entries too.
      line = std::max(line, LineOf(tree, field, index));
      entries[i] = origin.AtLine(line);
      if (field->message_type() == nullptr) continue;
      const pb::Message& nested =
          repeated ? reflection.GetRepeatedMessage(message, field, i) : reflection.GetMessage(message, field);
      entries[i] = CollectOrigins(nested, *tree.GetTreeForNested(field, index), entries[i]);
    }
    origin.SetEntries(std::string(field->name()), std::move(entries));
  }
  return origin;
}

}  // namespace

void CheckLayerCount(const std::string& text, const std::string& name) {
  if (std::ranges::count_if(text, [](char c) { return c == '{' || c == '<'; }) <= kMaxLayers) return;
  pb::io::ArrayInputStream stream(text.data(), static_cast<int>(text.size()));
  FirstSyntaxError ignored;
  pb::io::Tokenizer tokenizer(&stream, &ignored);
  tokenizer.set_comment_style(pb::io::Tokenizer::SH_COMMENT_STYLE);
  bool field_is_layer = false;
  int depth_in_layer = 0;
  for (int layers = 0; tokenizer.Next();) {
    const pb::io::Tokenizer::Token& token = tokenizer.current();
    if (token.type == pb::io::Tokenizer::TYPE_IDENTIFIER && depth_in_layer == 0) {
      field_is_layer = token.text == "layer" || token.text == "layers";
    } else if (field_is_layer && (token.text == "{" || token.text == "<")) {
      if (depth_in_layer++ == 0 && ++layers > kMaxLayers) throw TooManyLayers(Origin(name, token.line + 1));
    } else if (depth_in_layer > 0 && (token.text == "}" || token.text == ">")) {
      --depth_in_layer;
    }
  }
}

void WritePrototxt(const std::filesystem::path& file, const google::protobuf::Message& message) {
  google::protobuf::TextFormat::Printer printer;
  printer.SetUseUtf8StringEscaping(true);  // This keeps non-ASCII paths legible.
  std::string text;
  const std::unique_ptr<pb::Message> extended = WithPluginFields(message);
  printer.PrintToString(extended ? *extended : message, &text);
  WriteFile(file, text);
}

Origin ParsePrototxt(const std::string& text, const std::string& name, pb::Message& message) {
  FirstSyntaxError errors;
  pb::TextFormat::ParseInfoTree tree;
  pb::TextFormat::Parser parser;
  parser.RecordErrorsTo(&errors);
  parser.WriteLocationsTo(&tree);
  parser.SetRecursionLimit(kMaxPrototxtNesting);
  const std::unique_ptr<pb::Message> extended = WithPluginFields(message);
  pb::Message& parsed = extended ? *extended : message;
  if (!parser.ParseFromString(text, &parsed)) throw Explain(errors.error(), text, name, *parsed.GetDescriptor());
  if (extended) CopyFromExtended(*extended, message);
  return CollectOrigins(parsed, tree, Origin(name));
}

}  // namespace framework
