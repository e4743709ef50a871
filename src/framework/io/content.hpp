// What a file really holds, whatever its name says.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

#include "framework/error.hpp"

namespace framework {

enum class Content : std::uint8_t { kEmpty, kText, kHtml, kLfsPointer, kArchive, kHdf5, kBinary };

inline constexpr std::size_t kHeadBytes = 8192;

Content Classify(std::string_view head);  // From the first kHeadBytes.
Content ClassifyFile(const std::filesystem::path& file);

// Says what the file is instead of `expected`, such as "a weights file", and how that usually comes about.
Error WrongContent(const std::filesystem::path& file, Content found, std::string_view expected);

// Turns a library's sentence into a clause for our messages: no capital, no full stop.
std::string Decapitalize(std::string sentence);

}  // namespace framework
