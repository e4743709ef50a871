// Detects the kind of a file from its content, to explain why it is not the file that was expected.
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

Content Classify(std::string_view head);  // `head` is the file's first kHeadBytes.
Content ClassifyFile(const std::filesystem::path& file);

// Returns an error that says what the file is instead of `expected`, such as "a weights file", and gives the remedy.
Error WrongContent(const std::filesystem::path& file, Content found, std::string_view expected);

// Turns a library's sentence into a clause for our messages, by removing its initial capital and its full stop.
std::string Decapitalize(std::string sentence);

}  // namespace framework
