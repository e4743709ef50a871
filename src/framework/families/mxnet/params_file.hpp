// Reads and writes MXNet's .params files, independently of any net.
#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "framework/shape.hpp"

namespace framework::mxnet {

struct StoredArray {
  std::string name;  // It starts with "arg:", or for a moving statistic with "aux:".
  Shape shape;
  std::int32_t dtype = 0;  // This is MXNet's number for the element type, and 0 is float32.
  std::string_view bytes;

  void CopyTo(std::span<float> values) const;
};

bool IsParamsFile(const std::filesystem::path& file);

// The arrays refer to `bytes`. An error's message lacks its subject, as in "is cut short".
std::vector<StoredArray> ParseParams(std::string_view bytes);
std::string SerializeParams(std::span<const StoredArray> arrays);

}  // namespace framework::mxnet
