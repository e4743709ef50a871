// Reads MXNet's -symbol.json, in the spellings of all its versions.
#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "framework/error.hpp"

namespace framework::mxnet {

inline constexpr std::size_t kMaxSymbolBytes = std::size_t{64} << 20;

// One output of a node.
struct Link {
  int node = 0;
  int output = 0;

  auto operator<=>(const Link&) const = default;
};

struct SymbolNode {
  std::string op;
  std::string name;
  std::vector<Link> inputs;  // Each is of an earlier node.
  std::map<std::string, std::string, std::less<>> options;
  Origin origin;

  bool is_variable() const { return op == "null"; }

  template <class... Parts>
  [[noreturn]] void Fail(const Parts&... parts) const {
    throw Error(origin, Text(is_variable() ? "variable" : "node", " \"", name, '"',
                             is_variable() ? "" : Text(" (", op, ')'), ": ", parts...));
  }
};

struct Symbol {
  std::vector<SymbolNode> nodes;
  std::vector<Link> heads;
  Origin origin;
};

bool LooksLikeSymbol(std::string_view text);  // No prototxt starts with a brace.
Symbol ParseSymbol(std::string_view text, const std::string& name);

}  // namespace framework::mxnet
