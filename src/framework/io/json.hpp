// Users' text inside JSON.
#pragma once

#include <iomanip>
#include <string>
#include <string_view>

#include "framework/error.hpp"
#include "framework/io/utf8.hpp"

namespace framework {

// In quotes. A byte that is not UTF-8 becomes the replacement character.
inline std::string JsonString(std::string_view text) {
  std::string quoted = "\"";
  while (!text.empty()) {
    const std::string_view character = TakeCharacter(text).value_or("\xEF\xBF\xBD");
    const int first = static_cast<unsigned char>(character.front());
    if (first == '"' || first == '\\') quoted += '\\';
    quoted += first < ' ' ? Text("\\u", std::hex, std::setfill('0'), std::setw(4), first) : std::string(character);
  }
  return quoted + '"';
}

}  // namespace framework
