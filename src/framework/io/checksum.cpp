#include "framework/io/checksum.hpp"

#include <zlib.h>

#include <span>
#include <string>

#include "framework/io/files.hpp"

namespace framework {
namespace {

std::uint32_t Extend(std::uint32_t checksum, std::span<const std::byte> bytes) {
  if (bytes.empty()) return checksum;  // A null pointer would start the sum again.
  return crc32_z(checksum, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

}  // namespace

std::uint32_t ChecksumOfFile(const std::filesystem::path& file) {
  constexpr std::size_t kBlockBytes = std::size_t{1} << 20;
  InputFile input(file);
  std::uint32_t checksum = 0;
  std::string block;
  do {
    block.clear();
    input.Read(kBlockBytes, block);
    checksum = Extend(checksum, std::as_bytes(std::span(block)));
  } while (!block.empty());
  return checksum;
}

std::uint32_t ChecksumOfValues(const std::vector<std::shared_ptr<Blob>>& blobs, std::uint32_t before) {
  for (const auto& blob : blobs) before = Extend(before, std::as_bytes(blob->values()));
  return before;
}

}  // namespace framework
