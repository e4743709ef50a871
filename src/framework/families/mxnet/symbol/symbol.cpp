#include "framework/families/mxnet/symbol/symbol.hpp"

#include <algorithm>
#include <cstdint>
#include <nlohmann/json.hpp>
#include <sstream>

#include "framework/core/units.hpp"
#include "framework/io/limits.hpp"

namespace framework::mxnet {
namespace {

using nlohmann::json;

// Parses the text, and notes the line on which each node starts.
json Parse(std::string_view text, const Origin& file, std::vector<int>& lines) {
  constexpr int kMaxDepth = 16;
  std::istringstream stream{std::string(text)};
  std::size_t counted = 0;
  int line = 1;
  const auto here = [&] {
    const auto end =
        std::min(static_cast<std::size_t>(stream.rdbuf()->pubseekoff(0, std::ios::cur, std::ios::in)), text.size());
    line += static_cast<int>(std::count(text.begin() + counted, text.begin() + end, '\n'));
    counted = end;
    return line;
  };
  bool is_in_nodes = false;
  try {
    return json::parse(stream, [&](int depth, json::parse_event_t event, const json& value) {
      if (depth > kMaxDepth) throw Error(file.AtLine(here()), "is nested too deeply to be an MXNet symbol");
      if (depth == 1 && event == json::parse_event_t::key) is_in_nodes = value == "nodes";
      if (depth == 2 && event == json::parse_event_t::object_start && is_in_nodes) lines.push_back(here());
      if (std::ssize(lines) > kMaxLayers) throw TooManyLayers(file);
      return true;
    });
  } catch (const json::exception& /*error*/) {
    throw Error(file.AtLine(here()), "starts like JSON, but is not valid here; check that the file is whole");
  }
}

std::vector<Link> LinksIn(const json& holder, const char* key, std::size_t earlier_nodes, const Origin& origin) {
  const auto is_below = [](const json& value, std::size_t end) {
    return value.is_number_unsigned() && value.get<std::uint64_t>() < end;
  };
  if (!holder.contains(key) || !holder[key].is_array()) throw Error(origin, Text('"', key, "\" has to be a list"));
  std::vector<Link> links;
  for (const json& link : holder[key]) {
    if (!link.is_array() || link.size() < 2 || !is_below(link[0], earlier_nodes) || !is_below(link[1], kMaxLayers)) {
      throw Error(origin,
                  Text("entry ", links.size(), " of \"", key, "\" has to name one of the ",
                       Plural(static_cast<std::int64_t>(earlier_nodes), "earlier node"), ", and an output of it"));
    }
    links.push_back({link[0].get<int>(), link[1].get<int>()});
  }
  return links;
}

SymbolNode NodeOf(const json& entry, std::size_t index, const Origin& origin) {
  const auto has_text = [&](const char* key) { return entry.contains(key) && entry[key].is_string(); };
  if (!has_text("op") || !has_text("name")) throw Error(origin, Text("node ", index, R"( needs an "op" and a "name")"));
  SymbolNode node{entry["op"].get<std::string>(),
                  entry["name"].get<std::string>(),
                  LinksIn(entry, "inputs", index, origin),
                  {},
                  origin};
  // Where "param" holds an operator's options, "attr" holds only the user's own notes.
  const bool has_notes_apart = entry.contains("param") && !node.is_variable();
  for (const std::string_view key : {"attrs", "param", "attr"}) {
    if (!entry.contains(key) || (key == "attr" && has_notes_apart)) continue;
    const json& options = entry[std::string(key)];
    if (!options.is_object()) node.Fail('"', key, "\" has to be an object");
    for (const auto& option : options.items()) {
      if (!option.value().is_string()) node.Fail("the value of ", option.key(), " has to be a string");
      node.options[option.key()] = option.value().get<std::string>();
    }
  }
  return node;
}

}  // namespace

bool LooksLikeSymbol(std::string_view text) {
  const std::size_t first = text.find_first_not_of(" \t\r\n");
  return first != std::string_view::npos && text[first] == '{';
}

Symbol ParseSymbol(std::string_view text, const std::string& name) {
  Symbol symbol{.origin = Origin(name)};
  if (text.size() > kMaxSymbolBytes) {
    throw Error(symbol.origin,
                Text("has ", ByteSize(text.size()), ", and a symbol may have ", ByteSize(kMaxSymbolBytes)));
  }
  std::vector<int> lines;
  const json root = Parse(text, symbol.origin, lines);
  if (!root.contains("nodes") || !root["nodes"].is_array() || root["nodes"].size() != lines.size()) {
    throw Error(symbol.origin, R"(is JSON, but no MXNet symbol, which has a list of "nodes"; give a net's definition)");
  }
  for (const json& entry : root["nodes"]) {
    const std::size_t index = symbol.nodes.size();
    symbol.nodes.push_back(NodeOf(entry, index, symbol.origin.AtLine(lines[index])));
  }
  symbol.heads = LinksIn(root, "heads", symbol.nodes.size(), symbol.origin);
  if (symbol.heads.empty()) throw Error(symbol.origin, R"("heads" is empty, so the symbol has no output)");
  return symbol;
}

}  // namespace framework::mxnet
