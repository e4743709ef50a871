#include "framework/io/idx.hpp"

#include <unistd.h>
#include <zlib.h>

#include <memory>
#include <new>

#include "framework/error.hpp"
#include "framework/io/files.hpp"

namespace framework {
namespace {

// zlib reads a file that is not compressed as it is.
std::string ReadUnzipped(const std::filesystem::path& file) {
  constexpr int kBlock = 1 << 20;
  const std::unique_ptr<gzFile_s, int (*)(gzFile)> stream(gzdopen(::dup(InputFile(file).descriptor()), "rb"), gzclose);
  if (!stream) throw std::bad_alloc();
  std::string bytes;
  for (int read = kBlock; read == kBlock;) {
    const std::size_t start = bytes.size();
    bytes.resize(start + kBlock);
    read = gzread(stream.get(), &bytes[start], kBlock);
    int status = Z_OK;
    gzerror(stream.get(), &status);
    if (status != Z_OK) throw Error(Origin(file.string()), "is truncated or damaged; download it again");
    bytes.resize(start + read);
  }
  return bytes;
}

}  // namespace

IdxArray ReadIdx(const std::filesystem::path& file, int axes) {
  constexpr char kUnsignedByte = 8;
  const Origin origin(file.string());
  IdxArray array{.bytes = ReadUnzipped(file)};
  const std::size_t header = 4 + 4 * static_cast<std::size_t>(axes);
  if (array.bytes.size() < header ||
      !array.bytes.starts_with(std::string{0, 0, kUnsignedByte, static_cast<char>(axes)})) {
    throw Error(origin, Text("is not an IDX file of bytes with ", axes, axes == 1 ? " axis" : " axes",
                             "; check whether two files are swapped, or download it again"));
  }
  double count = 1;
  for (std::size_t at = 4; at < header; at += 4) {
    std::int64_t size = 0;
    for (std::size_t i = at; i < at + 4; ++i) size = size << 8 | static_cast<std::uint8_t>(array.bytes[i]);
    array.shape.push_back(size);
    count *= static_cast<double>(size);
  }
  array.bytes.erase(0, header);
  if (array.bytes.empty() || count != static_cast<double>(array.bytes.size())) {
    throw Error(origin, Text("declares the shape ", ToString(array.shape), ", but holds ", array.bytes.size(),
                             " values; download it again"));
  }
  return array;
}

}  // namespace framework
