#include "framework/definition.hpp"

#include <google/protobuf/text_format.h>

#include <algorithm>

#include "framework/io/encoding.hpp"
#include "framework/io/file_formats.hpp"
#include "framework/io/files.hpp"
#include "framework/io/list_fields.hpp"
#include "framework/io/prototxt.hpp"
#include "framework/io/syntax_error.hpp"

namespace framework {
namespace {

template <class Message>
bool ParsesAs(const std::string& text) {
  Message message;
  FirstSyntaxError ignored;
  google::protobuf::TextFormat::Parser parser;
  parser.RecordErrorsTo(&ignored);
  return parser.ParseFromString(text, &message);
}

// `Other` is the kind of message that users confuse with this one. If the text parses as that, the error is `mix_up`.
template <class Definition, class Other>
Definition Parse(const std::string& text, const std::string& name, const char* mix_up) {
  CheckLayerCount(text, name);
  Definition definition;
  try {
    definition.origin = ParsePrototxt(text, name, definition.param);
  } catch (const Error&) {
    if (ParsesAs<Other>(text)) throw Error(Origin(name), mix_up);
    const std::optional<std::string> renamed = RenameListFields(text);
    if (!renamed) throw;
    definition.origin = ParsePrototxt(*renamed, name, definition.param);
  }
  Upgrade(definition);
  return definition;
}

template <class Definition>
Definition NotEmpty(Definition definition, std::string_view kind) {
  if (definition.param.ByteSizeLong() > 0) return definition;
  throw Error(definition.origin, Text("is empty, or holds only comments; give the prototxt of a ", kind));
}

const NetFormat& FormatOf(std::string_view text) {
  return *std::ranges::find_if(NetFormats(), [&](const NetFormat& format) { return format.recognizes(text); });
}

}  // namespace

NetDefinition ParseNetPrototxt(const std::string& text, const std::string& name) {
  return Parse<NetDefinition, caffe::SolverParameter>(
      text, name, "is a solver, not a net; give the file that its \"net\" field names");
}

NetDefinition ParseNet(std::string_view text, const std::string& name) {
  const std::string decoded = DecodeText(std::string(text), Origin(name));
  return FormatOf(decoded).parse(decoded, name);
}

SolverDefinition ParseSolver(std::string_view text, const std::string& name) {
  const std::string decoded = DecodeText(std::string(text), Origin(name));
  const NetFormat& format = FormatOf(decoded);
  if (format.parse != ParseNetPrototxt) throw Error(Origin(name), format.not_a_solver);
  return Parse<SolverDefinition, caffe::NetParameter>(decoded, name, format.not_a_solver);
}

NetDefinition ReadNet(const std::filesystem::path& file) {
  return NotEmpty(ParseNet(ReadText(file, "a net's prototxt"), file.string()), "net");
}

SolverDefinition ReadSolver(const std::filesystem::path& file) {
  return NotEmpty(ParseSolver(ReadText(file, "a solver's prototxt"), file.string()), "solver");
}

}  // namespace framework
