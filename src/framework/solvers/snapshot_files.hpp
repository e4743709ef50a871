// The pairs of files that snapshots leave: naming them, finding them, and telling whether they are whole.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "framework/definition.hpp"
#include "framework/io/run_files.hpp"
#include "framework/io/solver_state.hpp"

namespace framework {

// The snapshots of one run. An earlier run's of the same prefix move aside before this one's first is written.
class SnapshotFiles {
 public:
  SnapshotFiles(const SolverDefinition& solver, bool overwrite);

  const std::filesystem::path& prefix() const { return prefix_; }
  std::filesystem::path WeightsAt(std::int64_t iteration) const { return PathAt(iteration, weights_extension_); }
  std::filesystem::path StateAt(std::int64_t iteration) const { return PathAt(iteration, ".solverstate"); }

  void CheckFolder() const;  // Throws if it cannot be written.
  void Claim();              // Also throws if another process is writing snapshots of this prefix.
  // If the state has this prefix, the snapshots up to its iteration count as this run's own from now on.
  void NoteResumed(const std::filesystem::path& state_file, std::int64_t iteration);
  // The weights that a run starts from stay where they are, so that its command works a second time.
  void NoteStartingWeights(const std::filesystem::path& file) { starting_weights_.push_back(file); }
  void MakeRoom(std::int64_t iteration);  // Call it before writing a snapshot.

 private:
  std::filesystem::path PathAt(std::int64_t iteration, std::string_view extension) const;

  std::filesystem::path prefix_;
  bool is_hdf5_;
  std::string_view weights_extension_;
  bool overwrite_;
  std::optional<RunFiles> run_;
  std::vector<std::filesystem::path> starting_weights_;
  std::int64_t own_up_to_ = -1;
  bool has_written_ = false;
};

// The weights that belong to a state are the ones beside it, if the two have been moved or copied together.
std::filesystem::path FindWeights(const std::filesystem::path& state_file, const std::filesystem::path& recorded);

std::uint32_t ChecksumOfValues(const StoredSolverState& state);
// Says which file is not as it was written, if the state has the checksums to tell.
std::optional<std::string> FindAlteration(const std::filesystem::path& state_file, const StoredSolverState& state);

// Returns the complete snapshot PREFIX_iter_N.solverstate, in either format, with the highest N. Warns of each damaged
// one that it passes over. Throws if a more recent one shows that the snapshots are of several runs.
std::optional<std::filesystem::path> FindNewestSnapshot(const std::filesystem::path& prefix);

}  // namespace framework
