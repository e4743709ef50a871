// Converts text to UTF-8 with iconv. An encoding is always marked or declared, and never guessed.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "framework/error.hpp"

namespace framework {

// Returns the encoding that a byte order mark at the start of `bytes` stands for, if there is one.
std::optional<std::string> MarkedEncoding(std::string_view bytes);

struct Utf8Prefix {
  std::string text;
  bool complete = false;  // False if the conversion stopped at bytes that are invalid in the encoding.
};

// Converts as much of `bytes` as is valid. Throws if iconv does not know the encoding.
Utf8Prefix ConvertValidPrefix(std::string_view bytes, const std::string& encoding, const Origin& file);

// Converts all of `bytes`, or throws an error that names the line of the first invalid one.
std::string ConvertToUtf8(std::string_view bytes, const std::string& encoding, const Origin& file);

bool IsUtf8(std::string_view text);

// Returns a text file's contents with "\n" line ends and no byte order mark. A marked file is converted to UTF-8. An
// unmarked one keeps its bytes, because comments and paths need no decoding.
std::string DecodeText(std::string bytes, const Origin& file);

}  // namespace framework
