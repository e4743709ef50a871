// Computes CRC-32 checksums, which reveal that a file has changed since it was written.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <vector>

#include "framework/blob.hpp"

namespace framework {

std::uint32_t ChecksumOfFile(const std::filesystem::path& file);
// Returns the checksum of the blobs' values. To continue an earlier checksum, pass it as `before`.
std::uint32_t ChecksumOfValues(const std::vector<std::shared_ptr<Blob>>& blobs, std::uint32_t before = 0);

}  // namespace framework
