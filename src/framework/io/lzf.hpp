// The LZF format, which h5py offers as its fast compression.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

namespace framework {

// The number of bytes written, or nothing if the input is damaged or does not fit.
std::optional<std::size_t> DecompressLzf(std::span<const std::uint8_t> in, std::span<std::uint8_t> out);

}  // namespace framework
