// Reads a node's options, which are Python literals in strings, and remembers which of them it has read.
#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "framework/families/mxnet/symbol/symbol.hpp"

namespace framework::mxnet {

using Pair = std::array<int, 2>;  // A height and a width.

// An option without a fallback is required. "None" counts as absent.
class Options {
 public:
  static constexpr int kLargest = 1 << 24;

  explicit Options(const SymbolNode& node) : node_(&node) {}

  std::optional<std::string_view> Find(std::string_view key);
  bool Flag(std::string_view key, bool fallback);
  float Number(std::string_view key, std::optional<float> fallback = std::nullopt);
  int Integer(std::string_view key, std::optional<int> fallback = std::nullopt, int least = -kLargest);
  std::vector<float> Numbers(std::string_view key, std::vector<float> fallback = {});
  std::vector<int> Integers(std::string_view key, int least = -kLargest);
  Pair Sizes(std::string_view key, std::optional<int> fallback, int least);
  // Returns the option's value, which has to be one of `choices`. The first is the default.
  std::string_view Choice(std::string_view key, std::initializer_list<std::string_view> choices);

  // Throws if an option that could change the result has not been read.
  void RequireAllRead() const;

 private:
  template <class... Parts>
  [[noreturn]] void Refuse(std::string_view key, const Parts&... remedy) const {
    const auto found = node_->options.find(key);
    node_->Fail(key, found == node_->options.end() ? " is missing" : Text(" is \"", found->second, '"'), "; ",
                remedy...);
  }

  const SymbolNode* node_;
  std::set<std::string, std::less<>> read_;
};

}  // namespace framework::mxnet
