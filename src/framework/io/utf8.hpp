// Reading text that ought to be UTF-8, and may not be.
#pragma once

#include <bit>
#include <cstddef>
#include <optional>
#include <string_view>

namespace framework {

// Removes the first character of a text that is not empty, and returns its bytes. If they are not UTF-8, it removes one
// byte and returns nothing.
inline std::optional<std::string_view> TakeCharacter(std::string_view& text) {
  constexpr char32_t kLeast[] = {0, 0, 0x80, 0x800, 0x10000};  // That needs this many bytes.
  const auto lead = static_cast<unsigned char>(text.front());
  const auto ones = static_cast<std::size_t>(std::countl_one(lead));
  const std::string_view bytes = text.substr(0, ones == 0 ? 1 : ones);
  bool valid = ones == 0 || (ones >= 2 && ones <= 4 && bytes.size() == ones);
  char32_t code = lead & (0x7F >> ones);
  for (const char byte : bytes.substr(1)) {
    valid = valid && (byte & 0xC0) == 0x80;
    code = code << 6 | (byte & 0x3F);
  }
  valid = valid && code >= kLeast[ones] && code <= 0x10FFFF && (code < 0xD800 || code > 0xDFFF);
  text.remove_prefix(valid ? bytes.size() : 1);
  return valid ? std::optional(bytes) : std::nullopt;
}

inline bool IsUtf8(std::string_view text) {
  while (!text.empty()) {
    if (!TakeCharacter(text)) return false;
  }
  return true;
}

}  // namespace framework
