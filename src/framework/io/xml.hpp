// A small XML file as a tree of elements, without attributes.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace framework {

struct XmlElement {
  std::string name;
  std::string text;  // Without the spaces around it.
  int line = 0;
  std::vector<XmlElement> children;

  const XmlElement* Find(std::string_view child) const;  // The first of that name, or null.
};

// The root. Whatever encoding the file declares, it is read as Unicode, or failing that as Latin-1: labelling programs
// write paths in the code page of their machine.
XmlElement ReadXml(const std::filesystem::path& file);

}  // namespace framework
