#include "framework/io/content.hpp"

#include <algorithm>
#include <cctype>

#include "framework/io/encoding.hpp"
#include "framework/io/files.hpp"

namespace framework {
namespace {

using namespace std::string_view_literals;

bool IsHdf5(std::string_view head) {
  // The signature may follow a user block of 512 bytes times a power of two, as in MATLAB's files.
  for (std::size_t offset = 0; offset < head.size(); offset = std::max<std::size_t>(512, 2 * offset)) {
    if (head.substr(offset).starts_with("\x89HDF\r\n\x1A\n")) return true;
  }
  return false;
}

bool IsArchive(std::string_view head) {
  const auto signatures = {"PK\x03\x04"sv, "\x1F\x8B"sv, "\xFD\x37zXZ"sv, "7z\xBC\xAF"sv, "Rar!\x1A"sv};
  return std::ranges::any_of(signatures, [&](std::string_view signature) { return head.starts_with(signature); });
}

// Text files never hold these control characters, and every binary message of the schema has some among its tags.
bool IsControl(unsigned char c) { return c < '\t' || (c > '\r' && c < 0x1A); }

// Decodes the head of a file, which may end in the middle of a character.
std::string DecodeHead(std::string_view head) {
  const std::optional<std::string> encoding = MarkedEncoding(head);
  return DecodeText(encoding ? ConvertValidPrefix(head, *encoding, {}).text : std::string(head), {});
}

}  // namespace

Content Classify(std::string_view head) {
  if (head.empty()) return Content::kEmpty;
  if (IsHdf5(head)) return Content::kHdf5;
  if (IsArchive(head)) return Content::kArchive;
  std::string text = DecodeHead(head.substr(0, kHeadBytes));
  if (std::ranges::any_of(text, IsControl)) return Content::kBinary;
  text.erase(0, text.find_first_not_of(" \t\n"));
  std::ranges::transform(text, text.begin(), [](unsigned char c) { return static_cast<char>(std::tolower(c)); });
  if (text.starts_with("version https://git-lfs.")) return Content::kLfsPointer;
  const auto tags = {"<!doctype", "<html", "<head", "<body", "<?xml", "<!--", "<script", "<meta"};
  const bool html = std::ranges::any_of(tags, [&](const char* tag) { return text.starts_with(tag); });
  return html ? Content::kHtml : Content::kText;
}

Content ClassifyFile(const std::filesystem::path& file) {
  std::string head;
  InputFile(file).Read(kHeadBytes, head);
  return Classify(head);
}

Error WrongContent(const std::filesystem::path& file, Content found, std::string_view expected) {
  const auto error = [&](std::string_view what, std::string_view remedy) {
    return Error(Origin(file.string()), Text("is ", what, ", not ", expected, "; ", remedy));
  };
  constexpr std::string_view kSwapped = "check whether two files are swapped";
  switch (found) {
    case Content::kEmpty:
      return error("empty", "copy or download it again");
    case Content::kText:
      return error("a text file", kSwapped);
    case Content::kHtml:
      return error("an HTML page", "download the file itself, not the page that shows or offers it");
    case Content::kLfsPointer:
      return error("a Git LFS pointer", "run \"git lfs pull\" in its repository to get the real file");
    case Content::kArchive:
      return error("a compressed archive", "unpack it first");
    case Content::kHdf5:
      return error("an HDF5 file", kSwapped);
    case Content::kBinary:
      break;
  }
  return error("a binary file, such as weights", kSwapped);
}

std::string Decapitalize(std::string sentence) {
  if (sentence.ends_with('.')) sentence.pop_back();
  if (sentence.size() > 1 && std::islower(static_cast<unsigned char>(sentence[1])) != 0) {
    sentence[0] = static_cast<char>(std::tolower(static_cast<unsigned char>(sentence[0])));
  }
  return sentence;
}

}  // namespace framework
