// HDF5 files, read and written without the code under test.
#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "tests/support/tensor.hpp"

namespace framework::test {

// Each entry is keyed by its path from the root, as in "next/inputs/x".
struct Hdf5Contents {
  Tensors arrays;  // Numeric datasets.
  std::map<std::string, std::string> attributes;
};

Hdf5Contents ReadHdf5(const std::filesystem::path& file);
void WriteHdf5(const std::filesystem::path& file, const Tensors& arrays);

}  // namespace framework::test
