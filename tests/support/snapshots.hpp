// Snapshots, read without the code under test.
#pragma once

#include <filesystem>

#include "tests/support/tensor.hpp"

namespace framework::test {

// Returns the arrays of a weights or solver state file in either format, under their HDF5 names: "data/LAYER/I", or
// "iter", "current_step" and "history/I".
Tensors ReadSnapshot(const std::filesystem::path& file);

}  // namespace framework::test
