#include "tools/commands/darknet/console.hpp"

#include <glog/logging.h>

#include <iostream>
#include <iterator>
#include <sstream>

#include "framework/core/problems.hpp"
#include "framework/io/encoding.hpp"
#include "framework/io/files.hpp"

namespace framework::tools {
namespace {

// Reads no further than the line that it returns, since the writer may be waiting for an answer to that.
class TypedPaths {
 public:
  std::optional<std::string> Next() {
    for (std::string line; std::getline(decoded_, line) || (Refill() && std::getline(decoded_, line));) {
      line.erase(line.find_last_not_of(" \t") + 1);
      if (!line.empty()) return std::string(Unquote(line));
    }
    return std::nullopt;
  }

 private:
  bool Refill() {
    std::string bytes;
    if (!std::getline(std::cin, bytes)) return false;
    if (!std::cin.eof()) bytes += '\n';
    // Text in a wide encoding is a saved list, and cannot be cut into lines before it is decoded.
    if (MarkedEncoding(bytes).value_or("UTF-8") != "UTF-8") bytes.append(std::istreambuf_iterator<char>(std::cin), {});
    decoded_ = std::istringstream(DecodeText(bytes, Origin("standard input")));
    return true;
  }

  std::istringstream decoded_;
};

}  // namespace

void AnswerForImages(const std::optional<std::string>& named,
                     const std::function<void(const std::string& file, Image& image)>& answer) {
  Image image;
  if (named) {
    ReadImage(*named, Colour::kBgr, image);
    return answer(*named, image);
  }
  TypedPaths paths;
  Problems unreadable;
  while (std::cout << "Enter Image Path: " << std::flush) {
    const std::optional<std::string> file = paths.Next();
    if (!file) break;
    try {
      ReadImage(*file, Colour::kBgr, image);
    } catch (const Error& error) {
      LOG(ERROR) << error.what();
      unreadable.Add(error);
      continue;
    }
    answer(*file, image);
  }
  unreadable.ThrowIfAny();
}

}  // namespace framework::tools
