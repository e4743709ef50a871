#include "framework/io/lzf.hpp"

#include <algorithm>

namespace framework {

// A control byte is LLLDDDDD. With L = 0, D + 1 literal bytes follow. Otherwise L + 2 bytes repeat earlier output: a
// further byte adds to L if that is 7, and the next completes the distance.
std::optional<std::size_t> DecompressLzf(std::span<const std::uint8_t> in, std::span<std::uint8_t> out) {
  std::size_t read = 0;
  std::size_t written = 0;
  while (read < in.size()) {
    std::size_t length = in[read] >> 5;
    const std::size_t low = in[read++] & 0x1F;
    if (length == 0) {
      length = low + 1;
      if (length > in.size() - read || length > out.size() - written) return std::nullopt;
      std::copy_n(&in[read], length, &out[written]);
      read += length;
      written += length;
      continue;
    }
    if (length == 7 && read < in.size()) length += in[read++];
    if (read == in.size()) return std::nullopt;
    const std::size_t distance = (low << 8 | in[read++]) + 1;
    length += 2;
    if (distance > written || length > out.size() - written) return std::nullopt;
    for (; length > 0; --length, ++written) out[written] = out[written - distance];  // The two ranges may overlap.
  }
  return written;
}

}  // namespace framework
