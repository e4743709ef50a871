#include "framework/io/xml.hpp"

#include <expat.h>

#include <algorithm>
#include <memory>
#include <utility>

#include "framework/error.hpp"
#include "framework/io/encoding.hpp"
#include "framework/io/files.hpp"

namespace framework {
namespace {

constexpr std::size_t kMaxDepth = 64;
constexpr char kSpaces[] = " \t\n";

using Parser = std::unique_ptr<XML_ParserStruct, decltype(&XML_ParserFree)>;

// The parser reads UTF-8, whatever the text declares.
Parser NewParser() {
  Parser parser(XML_ParserCreate("UTF-8"), XML_ParserFree);
  if (!parser) throw std::bad_alloc();
  return parser;
}

// XML allows nothing before its declaration, but files that scripts wrote often start with a blank line.
std::size_t CountLeadingSpaces(std::string_view text) { return std::min(text.find_first_not_of(kSpaces), text.size()); }

std::string DeclaredEncoding(std::string_view text) {
  text.remove_prefix(CountLeadingSpaces(text));
  const std::string_view first_tag = text.substr(0, text.find('>') + 1);
  std::string declared = "UTF-8";
  const Parser parser = NewParser();
  XML_SetUserData(parser.get(), &declared);
  XML_SetXmlDeclHandler(parser.get(), [](void* out, const char* /*version*/, const char* encoding, int /*standalone*/) {
    if (encoding != nullptr) *static_cast<std::string*>(out) = encoding;
  });
  XML_Parse(parser.get(), first_tag.data(), static_cast<int>(first_tag.size()), XML_FALSE);  // ReadXml reports errors.
  return declared;
}

// Expat knows only a few encodings, so iconv converts the file before Expat parses it.
std::string ReadAsUtf8(const std::filesystem::path& file) {
  const Origin origin(file.string());
  // A file that starts with an XML declaration is classified as HTML.
  std::string text = ReadTextBytes(file, "an XML file", {Content::kText, Content::kHtml});
  const bool marked = MarkedEncoding(text).has_value();
  text = DecodeText(std::move(text), origin);
  const std::string encoding = marked ? "UTF-8" : DeclaredEncoding(text);
  // The declaration was read as ASCII, so it is false if it names an encoding such as UTF-16.
  if (ConvertValidPrefix("<?xml", encoding, origin).text != "<?xml") {
    throw Error(origin, Text("declares the encoding ", encoding, ", but is not in it; correct the declaration"));
  }
  text = ConvertToUtf8(text, encoding, origin);
  if (text.size() > kMaxTextBytes) throw Error(origin, "is too large for an XML file: the limit is 1 GiB in UTF-8");
  return text;
}

struct TreeBuilder {
  XML_Parser parser;
  int skipped_lines;
  std::vector<XmlElement> open = {{}};  // The document, and the elements that the parser is inside.

  int line() const { return skipped_lines + static_cast<int>(XML_GetCurrentLineNumber(parser)); }
};

void Open(void* state, const char* name, const char** /*attributes*/) {
  TreeBuilder& tree = *static_cast<TreeBuilder*>(state);
  tree.open.push_back({.name = name, .line = tree.line()});
  if (tree.open.size() > kMaxDepth) XML_StopParser(tree.parser, XML_FALSE);
}

void Close(void* state, const char* /*name*/) {
  std::vector<XmlElement>& open = static_cast<TreeBuilder*>(state)->open;
  XmlElement element = std::move(open.back());
  open.pop_back();
  element.text.erase(0, element.text.find_first_not_of(kSpaces));
  element.text.erase(element.text.find_last_not_of(kSpaces) + 1);
  open.back().children.push_back(std::move(element));
}

void AddText(void* state, const char* text, int size) {
  static_cast<TreeBuilder*>(state)->open.back().text.append(text, size);
}

}  // namespace

const XmlElement* XmlElement::Find(std::string_view child) const {
  const auto found = std::ranges::find(children, child, &XmlElement::name);
  return found == children.end() ? nullptr : &*found;
}

XmlElement ReadXml(const std::filesystem::path& file) {
  std::string text = ReadAsUtf8(file);
  const std::string_view blank = std::string_view(text).substr(0, CountLeadingSpaces(text));
  const auto skipped_lines = static_cast<int>(std::ranges::count(blank, '\n'));
  text.erase(0, blank.size());

  const Parser parser = NewParser();
  TreeBuilder tree{parser.get(), skipped_lines};
  XML_SetUserData(parser.get(), &tree);
  XML_SetElementHandler(parser.get(), Open, Close);
  XML_SetCharacterDataHandler(parser.get(), AddText);
  if (XML_Parse(parser.get(), text.data(), static_cast<int>(text.size()), XML_TRUE) != XML_STATUS_OK) {
    const XML_Error problem = XML_GetErrorCode(parser.get());
    throw Error(Origin(file.string(), tree.line()),
                Text("this is not XML (", problem == XML_ERROR_ABORTED ? "nested too deeply" : XML_ErrorString(problem),
                     "); correct the file, or write it again"));
  }
  return std::move(tree.open.front().children.front());
}

}  // namespace framework
