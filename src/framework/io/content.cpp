#include "framework/io/content.hpp"

#include <algorithm>
#include <cctype>

#include "framework/io/files.hpp"

namespace framework {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view kUtf8Mark = "\xEF\xBB\xBF";

enum class Encoding : std::uint8_t { kUtf8, kUtf16Little, kUtf16Big };

Encoding DetectEncoding(std::string_view bytes) {
  if (bytes.starts_with("\xFF\xFE")) return Encoding::kUtf16Little;
  if (bytes.starts_with("\xFE\xFF")) return Encoding::kUtf16Big;
  // Without a mark, two ASCII characters show which byte of a pair is zero.
  if (bytes.size() < 4) return Encoding::kUtf8;
  if (bytes[0] != 0 && bytes[1] == 0 && bytes[2] != 0 && bytes[3] == 0) return Encoding::kUtf16Little;
  if (bytes[0] == 0 && bytes[1] != 0 && bytes[2] == 0 && bytes[3] != 0) return Encoding::kUtf16Big;
  return Encoding::kUtf8;
}

void AppendUtf8(std::uint32_t code, std::string& out) {
  if (code < 0x80) {
    out += static_cast<char>(code);
    return;
  }
  const int followers = 1 + static_cast<int>(code >= 0x800) + static_cast<int>(code >= 0x10000);
  out += static_cast<char>((0xFF80U >> followers) | (code >> (6 * followers)));
  for (int i = followers - 1; i >= 0; --i) out += static_cast<char>(0x80 | ((code >> (6 * i)) & 0x3F));
}

std::string FromUtf16(std::string_view bytes, bool big_endian) {
  const std::size_t high = big_endian ? 0 : 1;
  const auto unit = [&](std::size_t i) -> std::uint32_t {
    return static_cast<unsigned char>(bytes[2 * i + high]) << 8 | static_cast<unsigned char>(bytes[2 * i + 1 - high]);
  };
  const std::size_t units = bytes.size() / 2;
  std::string text;
  for (std::size_t i = 0; i < units; ++i) {
    std::uint32_t code = unit(i);
    const bool surrogate_pair = (code & 0xFC00) == 0xD800 && i + 1 < units && (unit(i + 1) & 0xFC00) == 0xDC00;
    if (surrogate_pair) code = 0x10000 + ((code & 0x3FF) << 10 | (unit(++i) & 0x3FF));
    AppendUtf8(code, text);
  }
  return text;
}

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

// Codes that no editor leaves in a text file, and that every protobuf message of ours has among its tags.
bool IsControl(unsigned char c) { return c < '\t' || (c > '\r' && c < 0x1A); }

}  // namespace

Content Classify(std::string_view head) {
  if (head.empty()) return Content::kEmpty;
  if (IsHdf5(head)) return Content::kHdf5;
  if (IsArchive(head)) return Content::kArchive;
  std::string text = DecodeText(head.substr(0, kHeadBytes));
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

std::string DecodeText(std::string_view bytes) {
  const Encoding encoding = DetectEncoding(bytes);
  std::string text =
      encoding == Encoding::kUtf8 ? std::string(bytes) : FromUtf16(bytes, encoding == Encoding::kUtf16Big);
  std::size_t size = 0;
  bool line_start = true;
  for (std::size_t i = 0; i < text.size(); ++i) {
    // Files that were joined with `cat` have marks further down too.
    if (line_start && text.compare(i, kUtf8Mark.size(), kUtf8Mark) == 0) {
      i += kUtf8Mark.size() - 1;
    } else if (text[i] != '\r' || text[i + 1] != '\n') {
      line_start = text[i] == '\r' || text[i] == '\n';
      text[size++] = line_start ? '\n' : text[i];
    }
  }
  text.resize(size);
  return text;
}

std::string Decapitalize(std::string sentence) {
  if (sentence.ends_with('.')) sentence.pop_back();
  if (sentence.size() > 1 && std::islower(static_cast<unsigned char>(sentence[1])) != 0) {
    sentence[0] = static_cast<char>(std::tolower(static_cast<unsigned char>(sentence[0])));
  }
  return sentence;
}

}  // namespace framework
