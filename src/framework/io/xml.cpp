#include "framework/io/xml.hpp"

#include <expat.h>

#include <algorithm>
#include <memory>
#include <utility>

#include "framework/error.hpp"
#include "framework/io/content.hpp"
#include "framework/io/files.hpp"
#include "framework/io/utf8.hpp"

namespace framework {
namespace {

constexpr std::size_t kMostDepth = 64;
constexpr char kSpaces[] = " \t\n";

struct Tree {
  XML_Parser parser;
  int skipped_lines;
  std::vector<XmlElement> open = {{}};  // The document, and the elements that the parser is inside.

  int line() const { return skipped_lines + static_cast<int>(XML_GetCurrentLineNumber(parser)); }
};

void Open(void* state, const char* name, const char** /*attributes*/) {
  Tree& tree = *static_cast<Tree*>(state);
  tree.open.push_back({.name = name, .line = tree.line()});
  if (tree.open.size() > kMostDepth) XML_StopParser(tree.parser, XML_FALSE);
}

void Close(void* state, const char* /*name*/) {
  std::vector<XmlElement>& open = static_cast<Tree*>(state)->open;
  XmlElement element = std::move(open.back());
  open.pop_back();
  element.text.erase(0, element.text.find_first_not_of(kSpaces));
  element.text.erase(element.text.find_last_not_of(kSpaces) + 1);
  open.back().children.push_back(std::move(element));
}

void AddText(void* state, const char* text, int size) {
  static_cast<Tree*>(state)->open.back().text.append(text, size);
}

}  // namespace

const XmlElement* XmlElement::Find(std::string_view child) const {
  const auto found = std::ranges::find(children, child, &XmlElement::name);
  return found == children.end() ? nullptr : &*found;
}

XmlElement ReadXml(const std::filesystem::path& file) {
  std::string text;
  InputFile(file).Read(kMaxTextBytes, text);
  // What starts with an XML declaration counts as a web page, for the readers of other formats.
  const Content content = Classify(std::string_view(text).substr(0, kHeadBytes));
  if (content != Content::kText && content != Content::kHtml) throw WrongContent(file, content, "an XML file");
  text = DecodeText(text);
  // XML allows nothing before its declaration, but files that scripts wrote often start with a blank line.
  const std::string_view blank = std::string_view(text).substr(0, text.find_first_not_of(kSpaces));
  const auto skipped_lines = static_cast<int>(std::ranges::count(blank, '\n'));
  text.erase(0, blank.size());

  const std::unique_ptr<XML_ParserStruct, decltype(&XML_ParserFree)> parser(
      XML_ParserCreate(IsUtf8(text) ? "UTF-8" : "ISO-8859-1"), XML_ParserFree);
  if (!parser) throw std::bad_alloc();
  Tree tree{parser.get(), skipped_lines};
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
