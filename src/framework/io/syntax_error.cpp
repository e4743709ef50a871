#include "framework/io/syntax_error.hpp"

#include <google/protobuf/io/zero_copy_stream_impl_lite.h>

#include <algorithm>
#include <cctype>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "caffe.pb.h"
#include "framework/io/content.hpp"
#include "framework/io/encoding.hpp"
#include "framework/io/folded_name.hpp"
#include "framework/io/known_forks.hpp"
#include "framework/io/prototxt.hpp"

namespace framework {
namespace {

namespace pb = google::protobuf;
using Tokenizer = pb::io::Tokenizer;
using Token = Tokenizer::Token;

// A pair of braces, or the file itself.
struct Block {
  const pb::Descriptor* type = nullptr;
  std::string name;
  int line = 0;
  const pb::FieldDescriptor* field = nullptr;  // The field that was last named in the block.
};

// The blocks and tokens around an error, which the parser does not report.
struct ErrorContext {
  std::vector<Block> blocks;  // Outermost first.
  Token previous{};
  Token current{};
  std::string layer_name;
  std::string layer_type;
};

struct Diagnosis {
  int line = 0;  // Counted from 0.
  std::string message;
};

bool Mentions(const SyntaxError& error, std::string_view words) {
  return error.message.find(words) != std::string::npos;
}
bool Opens(const Token& token) { return token.text == "{" || token.text == "<"; }
bool Closes(const Token& token) { return token.text == "}" || token.text == ">"; }

// Types are compared by name, since the block's type may be from the copy of the schema that has the plugins' fields.
template <class Message>
bool Is(const Block& block) {
  return block.type != nullptr && block.type->name() == Message::descriptor()->name();
}

bool IsLayer(const Block& block) {
  return Is<caffe::LayerParameter>(block) || Is<caffe::V1LayerParameter>(block) || Is<caffe::V0LayerParameter>(block);
}

const pb::FieldDescriptor* FindField(const Block& block, const std::string& name) {
  return block.type == nullptr ? nullptr : block.type->FindFieldByName(name);
}

// Reads the tokens again, keeping track of the blocks that are open.
class Scanner {
 public:
  explicit Scanner(const std::string& text)
      : stream_(text.data(), static_cast<int>(text.size())), tokenizer_(&stream_, &ignored_) {
    tokenizer_.set_comment_style(Tokenizer::SH_COMMENT_STYLE);
    tokenizer_.set_allow_f_after_float(true);
    tokenizer_.set_require_space_after_number(false);
    tokenizer_.Next();
  }

  ErrorContext FindContext(const SyntaxError& error, const pb::Descriptor& root) {
    context_.blocks = {{.type = &root}};
    while (!AtEnd() && Precedes(tokenizer_.current(), error)) Step();
    ErrorContext context{.blocks = context_.blocks, .previous = context_.previous, .current = tokenizer_.current()};

    // The layer's name may come after the mistake.
    const auto layer = std::ranges::find_if(context.blocks, IsLayer);
    if (layer == context.blocks.end()) return context;
    const auto depth = layer - context.blocks.begin();
    while (!AtEnd() && std::ssize(context_.blocks) > depth && context_.blocks.size() <= kMaxPrototxtNesting) Step();
    context.layer_name = context_.layer_name;
    context.layer_type = context_.layer_type;
    return context;
  }

 private:
  static bool Precedes(const Token& token, const SyntaxError& error) {
    return std::pair(token.line, token.end_column) <= std::pair(error.line, error.column);
  }
  bool AtEnd() { return tokenizer_.current().type == Tokenizer::TYPE_END; }

  void Step() {
    const Token& token = tokenizer_.current();
    Block& block = context_.blocks.back();
    if (Opens(token)) {
      Open(token.line);
    } else if (Closes(token)) {
      if (context_.blocks.size() > 1) context_.blocks.pop_back();
    } else if (context_.previous.text == ":") {
      NoteValue(block, token);
    } else if (token.type == Tokenizer::TYPE_IDENTIFIER) {
      const bool listed_value = block.field != nullptr && block.field->enum_type() != nullptr &&
                                (context_.previous.text == "[" || context_.previous.text == ",");
      const pb::FieldDescriptor* field = FindField(block, token.text);
      if (field != nullptr || !listed_value) block.field = field;
    }
    context_.previous = token;
    tokenizer_.Next();
  }

  void Open(int line) {
    const pb::FieldDescriptor* field = context_.blocks.back().field;
    Block block{.line = line};
    if (field != nullptr) block = {.type = field->message_type(), .name = std::string(field->name()), .line = line};
    if (IsLayer(block) && !IsLayer(context_.blocks.back())) {
      context_.layer_name.clear();
      context_.layer_type.clear();
    }
    context_.blocks.push_back(std::move(block));
  }

  void NoteValue(const Block& block, const Token& token) {
    if (!IsLayer(block) || block.field == nullptr || token.type != Tokenizer::TYPE_STRING) return;
    if (token.text.size() < 2 || token.text.back() != token.text.front()) return;
    const std::string value = token.text.substr(1, token.text.size() - 2);
    if (block.field->name() == "name" && context_.layer_name.empty()) context_.layer_name = value;
    if (block.field->name() == "type" && context_.layer_type.empty()) context_.layer_type = value;
  }

  pb::io::ArrayInputStream stream_;
  FirstSyntaxError ignored_;
  Tokenizer tokenizer_;
  ErrorContext context_;
};

std::string Shorten(const std::string& word) {
  constexpr std::size_t kMaxLength = 80;
  return word.size() > kMaxLength ? word.substr(0, kMaxLength) + "..." : word;
}

std::string_view LineOf(std::string_view text, int line) {
  for (; line > 0; --line) text.remove_prefix(std::min(text.find('\n'), text.size() - 1) + 1);
  return text.substr(0, text.find('\n'));
}

// Explains a character that the parser refuses. Word processors and web pages often put one in place of a plain one.
std::string ExplainCharacters(std::string_view line) {
  if (!IsUtf8(line)) return "this line is not in the encoding UTF-8; save the file as UTF-8";
  for (const char* quote : {"\u201C", "\u201D", "\u201E", "\u2018", "\u2019"}) {
    if (line.find(quote) == std::string_view::npos) continue;
    return Text("this line has a curly quotation mark (", quote, "); retype its quotes as plain \"");
  }
  if (line.find("\u00A0") != std::string_view::npos) return "this line has a no-break space; retype its spaces";
  return "this line has a character that is allowed only in quotes and comments; remove it";
}

// Suggests a field for a misspelt name. The common ending "_param" does not count as a similarity.
std::string GuessField(const std::string& word, std::vector<std::string> names) {
  constexpr std::string_view kEnding = "_param";
  if (!word.ends_with(kEnding)) return DidYouMean(word, names);
  const auto stem = [&](const std::string& name) { return name.substr(0, name.rfind(kEnding)); };
  std::erase_if(names, [&](const std::string& name) { return DidYouMean(stem(word), {stem(name)}).empty(); });
  return DidYouMean(word, names);
}

// A block such as warp_roi_pooling_param is named after its layer's type. If the schema lacks that very block, it lacks
// the type too, and a block with a similar name would not help.
bool BelongsToUnknownType(const std::string& field, const std::string& type) {
  const google::protobuf::Descriptor& layer = *caffe::LayerParameter::descriptor();
  for (int i = 0; i < layer.field_count(); ++i) {
    if (FoldedName(layer.field(i)->name()) == FoldedName(field)) return false;
  }
  return FoldedName(field) == FoldedName(type + "param");
}

std::string UnknownField(const ErrorContext& context, const std::string& word) {
  const Block& block = context.blocks.back();
  const std::string problem =
      Text("unknown field \"", Shorten(word), '"', block.name.empty() ? "" : " in ", block.name);
  if (Is<caffe::LayerParameter>(block) && (word == "blobs_lr" || word == "weight_decay")) {
    return problem + "; write param { lr_mult: ... decay_mult: ... } for each parameter";
  }
  if (const std::string fork = ForkRemedy(word); !fork.empty()) return problem + fork;
  if (Is<caffe::V1LayerParameter>(block) && caffe::LayerParameter::descriptor()->FindFieldByName(word) != nullptr) {
    return problem + R"(; it needs the current syntax, with "layer" in place of "layers")";
  }
  if (Is<caffe::LayerParameter>(block) && word.ends_with("_param") && BelongsToUnknownType(word, context.layer_type)) {
    return Text(problem, ", and no block is known for the layer type \"", Shorten(context.layer_type),
                "\"; check whether the file was written for a fork of Caffe, or needs a --plugin");
  }
  if (std::ranges::any_of(context.blocks, [&](const Block& outer) { return FindField(outer, word) != nullptr; })) {
    return Text(problem, "; close the ", block.name, " of line ", block.line + 1, " with \"}\" first");
  }
  std::vector<std::string> names;
  std::vector<std::string> parents;
  for (int i = 0; i < block.type->field_count(); ++i) {
    const pb::FieldDescriptor& field = *block.type->field(i);
    names.emplace_back(field.name());
    if (FindField({.type = field.message_type()}, word) != nullptr) parents.emplace_back(field.name());
  }
  if (parents.size() == 1) return Text(problem, "; it belongs inside ", parents[0], " { }");
  if (parents.size() > 1) return Text(problem, "; it belongs inside a block such as ", parents[0], " { }");
  const std::string guess = GuessField(word, names);
  if (!guess.empty()) return problem + guess;
  return Text(problem, "; remove it, or check whether the file was written for a fork of Caffe",
              Is<caffe::LayerParameter>(block) ? " or needs a --plugin" : "");
}

std::string EnumRemedy(const pb::EnumDescriptor& type, const Token& value) {
  if (value.type == Tokenizer::TYPE_STRING) {
    return type.name() == caffe::V1LayerParameter::LayerType_descriptor()->name()
               ? R"(; a type in quotes needs "layer" in place of "layers")"
               : "; write it without quotes";
  }
  if (std::string fork = ForkRemedy(value.text); !fork.empty()) return fork;
  std::vector<std::string> names;
  std::string all;
  for (int i = 0; i < type.value_count(); ++i) {
    names.emplace_back(type.value(i)->name());
    all += (i == 0 ? "; use one of " : ", ") + names.back();
  }
  const std::string guess = DidYouMean(value.text, names);
  return guess.empty() ? all : guess;
}

std::string ValueRemedy(const pb::FieldDescriptor& field, const Token& value) {
  switch (field.cpp_type()) {
    case pb::FieldDescriptor::CPPTYPE_ENUM:
      return EnumRemedy(*field.enum_type(), value);
    case pb::FieldDescriptor::CPPTYPE_STRING:
      return "; give a text in quotes";
    case pb::FieldDescriptor::CPPTYPE_BOOL:
      return "; use true or false";
    case pb::FieldDescriptor::CPPTYPE_FLOAT:
    case pb::FieldDescriptor::CPPTYPE_DOUBLE:
      return "; use a number";
    case pb::FieldDescriptor::CPPTYPE_UINT32:
      return "; use a whole number from 0 to 4294967295";
    case pb::FieldDescriptor::CPPTYPE_INT32:
      return "; use a whole number from -2147483648 to 2147483647";
    case pb::FieldDescriptor::CPPTYPE_MESSAGE:
      return Text("; write it as ", field.name(), " { ... }");
    default:
      return "; use a whole number of at most 64 bits";
  }
}

// Returns a path such as "convolution_param.stride", which starts at the enclosing layer if there is one.
std::string FieldPath(const ErrorContext& context) {
  std::string path;
  for (const Block& block : context.blocks)
    path = IsLayer(block) || block.name.empty() ? "" : Text(path, block.name, '.');
  return Text(path, context.blocks.back().field->name());
}

std::optional<Diagnosis> DiagnoseValue(const SyntaxError& error, const ErrorContext& context) {
  if (context.blocks.back().field == nullptr) return std::nullopt;
  const pb::FieldDescriptor& field = *context.blocks.back().field;
  const Token& previous = context.previous;
  const Token& current = context.current;
  const auto bad_value = [&](const Token& value, std::string_view sign) -> Diagnosis {
    return {value.line, Text(FieldPath(context), " cannot be ", sign, Shorten(value.text), ValueRemedy(field, value))};
  };
  if (Mentions(error, "multiple times"))
    return Diagnosis{previous.line, FieldPath(context) + " is given twice; keep one"};
  if (Mentions(error, "Unknown enumeration") || Mentions(error, "for boolean field")) return bad_value(previous, "");
  if (Mentions(error, "Expected \":\""))
    return Diagnosis{previous.line, FieldPath(context) + " has no \":\" before its value; add one"};
  if (previous.text == ":" && (current.type == Tokenizer::TYPE_END || Closes(current))) {
    return Diagnosis{previous.line, FieldPath(context) + " has no value; give it one"};
  }
  if (current.text == "-" && Mentions(error, "Expected integer")) {
    return Diagnosis{current.line, Text(FieldPath(context), " cannot be negative", ValueRemedy(field, current))};
  }
  if (previous.text == ":" || Mentions(error, "out of range"))
    return bad_value(current, previous.text == "-" ? "-" : "");
  return std::nullopt;
}

Diagnosis Diagnose(const SyntaxError& error, const ErrorContext& context, std::string_view text) {
  const Block& block = context.blocks.back();
  const Token& previous = context.previous;
  const Token& current = context.current;

  if (Mentions(error, "non ascii") || Mentions(error, "control characters"))
    return {error.line, ExplainCharacters(LineOf(text, error.line))};
  if (Mentions(error, "line boundaries") || Mentions(error, "Multiline") || Mentions(error, "end of string")) {
    return {error.line, "a text in quotes does not end on this line; add the closing quote"};
  }
  if (Mentions(error, "escape sequence"))
    return {error.line, R"(a text in quotes has a stray backslash; write \\ for one, or use /)"};
  // The parser reports an unknown name only once it has moved past it.
  if (Mentions(error, "has no field named") && block.type != nullptr)
    return {previous.line, UnknownField(context, previous.text)};
  if (const std::optional<Diagnosis> diagnosis = DiagnoseValue(error, context)) return *diagnosis;
  if (current.type == Tokenizer::TYPE_END && context.blocks.size() > 1) {
    return {block.line, Text("the file ends inside the ", block.name, " that starts here; close it with \"}\"")};
  }
  if (Closes(current) && context.blocks.size() == 1) return {current.line, "this \"}\" closes nothing; remove it"};
  if (current.text == "/") return {current.line, "unexpected \"/\"; a comment starts with #"};
  return {error.line, Decapitalize(Shorten(error.message))};
}

}  // namespace

Error Explain(const SyntaxError& error, const std::string& text, const std::string& name, const pb::Descriptor& root) {
  const ErrorContext context = Scanner(text).FindContext(error, root);
  const Diagnosis diagnosis = Diagnose(error, context, text);
  const Origin origin(name, diagnosis.line + 1);
  Error explained(origin, diagnosis.message);
  if (!context.layer_name.empty()) explained.BlameLayer(origin, context.layer_name, context.layer_type);
  return explained;
}

}  // namespace framework
