#include "framework/families/mxnet/symbol/options.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <ranges>

#include "framework/core/units.hpp"

namespace framework::mxnet {
namespace {

// These say how or where MXNet computes. It also copies an operator's multipliers to the variables, where they count.
constexpr std::array kHints{"workspace",       "cudnn_tune", "cudnn_off", "ctx_group", "mirror_stage",
                            "force_mirroring", "lr_mult",    "wd_mult",   "num_args"};

std::string_view Strip(std::string_view text, std::string_view characters) {
  text.remove_prefix(std::min(text.find_first_not_of(characters), text.size()));
  return text.substr(0, text.find_last_not_of(characters) + 1);
}

}  // namespace

std::optional<std::string_view> Options::Find(std::string_view key) {
  read_.emplace(key);
  const auto found = node_->options.find(key);
  if (found == node_->options.end() || found->second == "None") return std::nullopt;
  return found->second;
}

bool Options::Flag(std::string_view key, bool fallback) {
  const std::string_view text = Find(key).value_or(fallback ? "1" : "0");
  if (text == "True" || text == "true" || text == "1") return true;
  if (text != "False" && text != "false" && text != "0") Refuse(key, "use True or False");
  return false;
}

std::vector<float> Options::Numbers(std::string_view key, std::vector<float> fallback) {
  const std::optional<std::string_view> text = Find(key);
  if (!text) return fallback;
  std::vector<float> numbers;
  for (const auto part : Strip(*text, " ()[],") | std::views::split(',')) {
    const std::string_view item = Strip({part.begin(), part.end()}, " L");
    double number = 0;
    const auto [end, error] = std::from_chars(item.data(), item.data() + item.size(), number);
    if (error != std::errc() || end != item.data() + item.size() || !(std::abs(number) < 1e38)) {
      Refuse(key, "use finite numbers");
    }
    numbers.push_back(static_cast<float>(number));
  }
  return numbers;
}

float Options::Number(std::string_view key, std::optional<float> fallback) {
  const std::vector<float> numbers = Numbers(key, fallback ? std::vector{*fallback} : std::vector<float>());
  if (numbers.size() != 1) Refuse(key, "give one number");
  return numbers[0];
}

std::vector<int> Options::Integers(std::string_view key, int least) {
  std::vector<int> integers;
  for (const float number : Numbers(key)) {
    if (number != std::trunc(number) || number < static_cast<float>(least) || number >= static_cast<float>(kLargest)) {
      Refuse(key, "use whole numbers from ", least, " to ", kLargest - 1);
    }
    integers.push_back(static_cast<int>(number));
  }
  return integers;
}

int Options::Integer(std::string_view key, std::optional<int> fallback, int least) {
  const std::vector<int> integers = Integers(key, least);
  if (integers.empty() && fallback) return *fallback;
  if (integers.size() != 1) Refuse(key, "give one whole number");
  return integers[0];
}

Pair Options::Sizes(std::string_view key, std::optional<int> fallback, int least) {
  const std::vector<int> sizes = Integers(key, least);
  if (sizes.empty() && fallback) return {*fallback, *fallback};
  if (sizes.size() != 2) Refuse(key, "give a height and a width, since only two spatial axes are supported");
  return {sizes[0], sizes[1]};
}

std::string_view Options::Choice(std::string_view key, std::initializer_list<std::string_view> choices) {
  const std::string_view text = Find(key).value_or(*choices.begin());
  if (std::ranges::count(choices, text) == 0) Refuse(key, "we support ", Enumerate({choices.begin(), choices.end()}));
  return text;
}

void Options::RequireAllRead() const {
  for (const auto& [key, value] : node_->options) {
    if (read_.contains(key) || key.starts_with("__") || std::ranges::count(kHints, key) > 0) continue;
    Refuse(key, "we do not know this option, and it could change the result");
  }
}

}  // namespace framework::mxnet
