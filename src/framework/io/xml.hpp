// Reads a small XML file as a tree of elements, without attributes.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace framework {

struct XmlElement {
  std::string name;
  std::string text;  // The element's text, without the spaces around it.
  int line = 0;
  std::vector<XmlElement> children;

  const XmlElement* Find(std::string_view child) const;  // Returns the first child of that name, or null.
};

// Returns the root element, with all text in UTF-8. The file's encoding is that of its byte order mark, or else the one
// that it declares, or else UTF-8.
XmlElement ReadXml(const std::filesystem::path& file);

}  // namespace framework
