#include "framework/io/list_fields.hpp"

#include <google/protobuf/io/zero_copy_stream_impl_lite.h>

#include <map>
#include <string_view>
#include <utility>
#include <vector>

#include "framework/io/prototxt.hpp"
#include "framework/io/syntax_error.hpp"

namespace framework {
namespace {

using Tokenizer = google::protobuf::io::Tokenizer;

struct Lexeme {
  std::string text;
  int line = 0;
};

// A pair of braces, or the file itself.
struct OpenMessage {
  std::string name;
  std::map<std::string, std::vector<std::size_t>> mentions;  // The tokens that name each field that may be a list.
};

bool MayBeList(std::string_view block, std::string_view field) {
  if (block.empty()) return field == "device_id";
  return block == "pooling_param" && (field == "kernel_size" || field == "stride" || field == "pad");
}

// Returns no tokens for a text that has a fault below the level of fields.
std::vector<Lexeme> Tokenize(const std::string& text) {
  google::protobuf::io::ArrayInputStream stream(text.data(), static_cast<int>(text.size()));
  FirstSyntaxError errors;
  Tokenizer tokenizer(&stream, &errors);
  tokenizer.set_comment_style(Tokenizer::SH_COMMENT_STYLE);
  tokenizer.set_allow_f_after_float(true);
  std::vector<Lexeme> tokens;
  while (tokenizer.Next()) {
    if (!errors.error().message.empty()) return {};
    tokens.push_back({tokenizer.current().text, tokenizer.current().line});
  }
  return tokens;
}

// A list is in brackets, or has three entries or more. A field that is given twice is more likely a mistake.
bool Rename(const OpenMessage& block, std::vector<Lexeme>& tokens) {
  bool has_renamed = false;
  for (const auto& [field, places] : block.mentions) {
    const bool has_bracket = places[0] + 2 < tokens.size() && tokens[places[0] + 2].text == "[";
    if (!has_bracket && places.size() < 3) continue;
    for (const std::size_t place : places) tokens[place].text += 's';
    has_renamed = true;
  }
  return has_renamed;
}

}  // namespace

std::optional<std::string> RenameListFields(const std::string& text) {
  if (text.find("pooling_param") == std::string::npos && text.find("device_id") == std::string::npos)
    return std::nullopt;
  std::vector<Lexeme> tokens = Tokenize(text);
  std::vector<OpenMessage> blocks(1);
  bool has_renamed = false;
  for (std::size_t i = 0; i < tokens.size() && blocks.size() <= kMaxPrototxtNesting; ++i) {
    const std::string& word = tokens[i].text;
    if ((word == "{" || word == "<") && i > 0) {
      blocks.push_back({.name = tokens[i > 1 && tokens[i - 1].text == ":" ? i - 2 : i - 1].text});
    } else if ((word == "}" || word == ">") && blocks.size() > 1) {
      has_renamed = Rename(blocks.back(), tokens) || has_renamed;
      blocks.pop_back();
    } else if (MayBeList(blocks.back().name, word)) {
      blocks.back().mentions[word].push_back(i);
    }
  }
  if (!Rename(blocks.front(), tokens) && !has_renamed) return std::nullopt;

  std::string renamed;
  int line = 0;
  for (const Lexeme& token : tokens) {
    renamed.append(token.line - line, '\n');
    line = token.line;
    renamed += token.text + ' ';
  }
  return renamed;
}

}  // namespace framework
