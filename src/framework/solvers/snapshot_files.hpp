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

// The state's weights have to be written first.
StoredSolverState::Checksums ChecksumsOf(const StoredSolverState& state, const std::filesystem::path& weights);
// Says which file is not as it was written, if the state has the checksums to tell.
std::optional<std::string> FindAlteration(const std::filesystem::path& state_file, const StoredSolverState& state);

// Returns the complete snapshot PREFIX_iter_N.solverstate, in either format, with the highest N. Warns of each damaged
// one that it passes over.
std::optional<std::filesystem::path> FindNewestSnapshot(const std::filesystem::path& prefix);

}  // namespace framework
