// Lets the name of a layer type be compared with that of its message or its enum value.
#pragma once

#include <cctype>
#include <string>
#include <string_view>

namespace framework {

// "InnerProduct", "inner_product" and "INNER_PRODUCT" all give "innerproduct".
inline std::string FoldedName(std::string_view name) {
  std::string folded;
  for (const unsigned char c : name) {
    if (c != '_') folded += static_cast<char>(std::tolower(c));
  }
  return folded;
}

}  // namespace framework
