// CRC-32, which tells a file that has changed since it was written.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <vector>

#include "framework/blob.hpp"

namespace framework {

std::uint32_t ChecksumOfFile(const std::filesystem::path& file);
// Of the blobs' values, and of whatever gave the checksum `before`.
std::uint32_t ChecksumOfValues(const std::vector<std::shared_ptr<Blob>>& blobs, std::uint32_t before = 0);

}  // namespace framework
