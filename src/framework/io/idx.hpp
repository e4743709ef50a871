// Reads the IDX files of MNIST and its relatives, gzipped or not.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

#include "framework/format.hpp"
#include "framework/shape.hpp"

namespace framework {

struct IdxArray {
  Shape shape;
  std::string bytes;
};

// Throws unless the file holds bytes with that many axes, and is not empty.
IdxArray ReadIdx(const std::filesystem::path& file, int axes);

}  // namespace framework
