// The pairs of files that snapshots leave: finding them, and telling whether they are whole.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

#include "framework/io/solver_state.hpp"

namespace framework {

// The weights that belong to a state are the ones beside it, if the two have been moved or copied together.
std::filesystem::path FindWeights(const std::filesystem::path& state_file, const std::filesystem::path& recorded);

// For a state whose weights have been written.
StoredSolverState::Checksums ChecksumsOf(const StoredSolverState& state, const std::filesystem::path& weights);
// Says which file is not as it was written, if the state has the checksums to tell.
std::optional<std::string> FindAlteration(const std::filesystem::path& state_file, const StoredSolverState& state);

// Of the states PREFIX_iter_N.solverstate, in either format, the one with the highest N that is whole and has its
// weights. Warns of each that it passes over.
std::optional<std::filesystem::path> FindNewestSnapshot(const std::filesystem::path& prefix);

}  // namespace framework
