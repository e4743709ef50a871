// Writes JSON with nlohmann-json. That library is slow to compile, so only .cpp files include this header.
#pragma once

#include <charconv>
#include <cmath>
#include <iomanip>
#include <nlohmann/json.hpp>
#include <span>
#include <string>

#include "framework/error.hpp"

namespace framework {

using Json = nlohmann::ordered_json;  // An object keeps its keys in the order in which they were added.

// Serializes a value on one line, with a space after each colon and comma, which users' scripts match. Bytes that are
// not UTF-8, as a file name may have, become U+FFFD. A number that is not finite becomes null.
inline std::string Serialize(const Json& value) {
  if (!value.is_structured()) return value.dump(-1, ' ', false, Json::error_handler_t::replace);
  std::string text;
  for (const auto& item : value.items()) {
    if (!text.empty()) text += ", ";
    if (value.is_object()) text += Serialize(item.key()) + ": ";
    text += Serialize(item.value());
  }
  return value.is_object() ? '{' + text + '}' : '[' + text + ']';
}

// Writes an array with one element on each line. The elements are serialized already, because the results for a whole
// data set take several times as much memory as Json values.
inline std::string SerializeArray(std::span<const std::string> elements) {
  std::string text = "[\n";
  for (const std::string& element : elements) text.append(element).append(&element == &elements.back() ? "\n" : ",\n");
  return text.append("]\n");
}

// The library prints every digit of a number, so results are rounded with one of these two functions first.
inline double RoundToDecimals(double value, int decimals) {
  const double scale = std::pow(10, decimals);
  return std::round(value * scale) / scale;
}

inline double RoundToSignificantDigits(double value, int digits) {
  const std::string text = Text(std::setprecision(digits), value);
  std::from_chars(text.data(), text.data() + text.size(), value);
  return value;
}

}  // namespace framework
