#include "framework/io/encoding.hpp"

#include <iconv.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdint>
#include <memory>
#include <utility>

namespace framework {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view kUtf8Mark = "\xEF\xBB\xBF";

// UTF-32 comes first, because its little-endian mark starts with that of UTF-16.
constexpr std::pair<std::string_view, const char*> kByteOrderMarks[] = {{"\xFF\xFE\0\0"sv, "UTF-32LE"},
                                                                        {"\0\0\xFE\xFF"sv, "UTF-32BE"},
                                                                        {"\xFF\xFE", "UTF-16LE"},
                                                                        {"\xFE\xFF", "UTF-16BE"},
                                                                        {kUtf8Mark, "UTF-8"}};

// Turns "\r\n" and "\r" into "\n", and removes a byte order mark from the start of any line: files that were joined
// with `cat` have several.
void NormalizeLines(std::string& text) {
  std::size_t size = 0;
  bool line_start = true;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (line_start && text.compare(i, kUtf8Mark.size(), kUtf8Mark) == 0) {
      i += kUtf8Mark.size() - 1;
    } else if (text[i] != '\r' || text[i + 1] != '\n') {
      line_start = text[i] == '\r' || text[i] == '\n';
      text[size++] = line_start ? '\n' : text[i];
    }
  }
  text.resize(size);
}

}  // namespace

std::optional<std::string> MarkedEncoding(std::string_view bytes) {
  for (const auto& [mark, encoding] : kByteOrderMarks) {
    if (bytes.starts_with(mark)) return encoding;
  }
  return std::nullopt;
}

Utf8Prefix ConvertValidPrefix(std::string_view bytes, const std::string& encoding, const Origin& file) {
  iconv_t converter = iconv_open("UTF-8", encoding.c_str());
  if (reinterpret_cast<std::intptr_t>(converter) == -1) {
    throw Error(file, Text("its encoding is \"", encoding, "\", which iconv does not know; save it as UTF-8"));
  }
  const std::unique_ptr<void, decltype(&iconv_close)> closer(converter, iconv_close);

  Utf8Prefix prefix;
  char* in = const_cast<char*>(bytes.data());  // iconv only reads it.
  std::size_t in_left = bytes.size();
  std::array<char, std::size_t{1} << 15> block;
  for (bool block_full = true; block_full;) {
    char* out = block.data();
    std::size_t out_left = block.size();
    prefix.complete = iconv(converter, &in, &in_left, &out, &out_left) != static_cast<std::size_t>(-1);
    block_full = !prefix.complete && errno == E2BIG;
    prefix.text.append(block.data(), out);
  }
  return prefix;
}

std::string ConvertToUtf8(std::string_view bytes, const std::string& encoding, const Origin& file) {
  Utf8Prefix prefix = ConvertValidPrefix(bytes, encoding, file);
  if (prefix.complete) return std::move(prefix.text);
  NormalizeLines(prefix.text);
  throw Error(file.AtLine(1 + static_cast<int>(std::ranges::count(prefix.text, '\n'))),
              Text("this line is not in the encoding ", encoding, "; save the file as UTF-8"));
}

bool IsUtf8(std::string_view text) { return ConvertValidPrefix(text, "UTF-8", {}).complete; }

std::string DecodeText(std::string bytes, const Origin& file) {
  const std::optional<std::string> encoding = MarkedEncoding(bytes);
  if (encoding && encoding != "UTF-8") bytes = ConvertToUtf8(bytes, *encoding, file);
  NormalizeLines(bytes);
  return bytes;
}

}  // namespace framework
