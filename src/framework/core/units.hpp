// Quantities and lists as messages show them.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <iomanip>
#include <string>
#include <string_view>
#include <vector>

#include "framework/error.hpp"

namespace framework {

// Returns a text such as "312 bytes" or "1.5 GiB".
inline std::string ByteSize(std::size_t bytes) {
  constexpr std::array kUnits{"bytes", "KiB", "MiB", "GiB", "TiB"};
  auto size = static_cast<double>(bytes);
  std::size_t unit = 0;
  for (; size >= 1024 && unit + 1 < kUnits.size(); ++unit) size /= 1024;
  return Text(std::fixed, std::setprecision(unit == 0 ? 0 : 1), size, ' ', kUnits[unit]);
}

// Returns a text such as "1 top" or "3 tops".
inline std::string Plural(std::int64_t count, std::string_view noun) {
  return Text(count, ' ', noun, count == 1 ? "" : "s");
}

// Returns a list such as: "a", "b", "c" and 7 more.
inline std::string Enumerate(const std::vector<std::string>& names) {
  constexpr std::size_t kMostListed = 10;
  std::string text;
  for (std::size_t i = 0; i < std::min(names.size(), kMostListed); ++i) {
    text += Text(i == 0 ? "" : ", ", '"', names[i], '"');
  }
  return names.size() > kMostListed ? Text(text, " and ", names.size() - kMostListed, " more") : text;
}

}  // namespace framework
