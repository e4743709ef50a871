#include "framework/solvers/snapshot_files.hpp"

#include <glog/logging.h>

#include <algorithm>
#include <charconv>
#include <chrono>
#include <functional>
#include <string_view>
#include <vector>

#include "framework/error.hpp"
#include "framework/io/checksum.hpp"
#include "framework/io/weights.hpp"

namespace framework {
namespace {

namespace fs = std::filesystem;

struct Candidate {
  std::int64_t iteration = 0;
  fs::file_time_type written;
  fs::path file;

  auto operator<=>(const Candidate&) const = default;
};

std::optional<std::int64_t> IterationInName(std::string_view name, std::string_view start) {
  if (!name.starts_with(start)) return std::nullopt;
  std::int64_t iteration = 0;
  const char* end = name.data() + name.size();
  const std::from_chars_result number = std::from_chars(name.data() + start.size(), end, iteration);
  const std::string_view extension(number.ptr, end);
  if (number.ec != std::errc() || (extension != ".solverstate" && extension != ".solverstate.h5")) return std::nullopt;
  return iteration;
}

// Returns the solver states with this prefix, newest first.
std::vector<Candidate> ListStates(const fs::path& prefix) {
  const fs::path start = Text(prefix, "_iter_");
  const fs::path folder = start.has_parent_path() ? start.parent_path() : ".";
  std::vector<Candidate> states;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; entry != end; entry.increment(error)) {
    const fs::path name = entry->path().filename();
    if (const auto iteration = IterationInName(name.native(), start.filename().native())) {
      std::error_code ignored;
      states.push_back({*iteration, entry->last_write_time(ignored), start.parent_path() / name});
    }
  }
  // Starting afresh could overwrite snapshots in a folder that cannot be listed.
  if (error && error != std::errc::no_such_file_or_directory) {
    throw Error(Origin(folder.string()), Text("cannot be searched for snapshots (", error.message(), "); check it"));
  }
  std::ranges::sort(states, std::greater{});
  return states;
}

std::optional<std::string> FindDamage(const Candidate& candidate) try {
  const StoredSolverState state = ReadSolverState(candidate.file);
  if (state.iter != candidate.iteration) return Text("it holds iteration ", state.iter, ", unlike its name");
  if (state.checksums) return FindAlteration(candidate.file, state);
  ReadWeights(FindWeights(candidate.file, state.learned_net));  // Caffe wrote it. Parsing is the only check there is.
  return std::nullopt;
} catch (const Error& error) {
  return error.what();
}

}  // namespace

fs::path FindWeights(const fs::path& state_file, const fs::path& recorded) {
  for (const fs::path& candidate : {state_file.parent_path() / recorded.filename(), recorded}) {
    if (std::error_code ignored; fs::exists(candidate, ignored)) return candidate;
  }
  throw Error(Origin(state_file.string()), Text("its weights, \"", recorded, "\", are neither there nor beside it"));
}

StoredSolverState::Checksums ChecksumsOf(const StoredSolverState& state, const fs::path& weights) {
  return {.weights = ChecksumOfFile(weights),
          .values = ChecksumOfValues(state.carried, ChecksumOfValues(state.history))};
}

std::optional<std::string> FindAlteration(const fs::path& state_file, const StoredSolverState& state) {
  if (!state.checksums || state.learned_net.empty()) return std::nullopt;
  const fs::path weights = FindWeights(state_file, state.learned_net);
  const StoredSolverState::Checksums found = ChecksumsOf(state, weights);
  if (found == state.checksums) return std::nullopt;
  return Text(found.values == state.checksums->values ? weights : state_file,
              " has been damaged or changed since the snapshot was taken");
}

std::optional<fs::path> FindNewestSnapshot(const fs::path& prefix) {
  constexpr std::chrono::minutes kTimeToCopy(10);  // Copying a folder gives its files new times, in any order.
  const std::vector<Candidate> states = ListStates(prefix);
  for (auto state = states.begin(); state != states.end(); ++state) {
    if (const std::optional<std::string> damage = FindDamage(*state)) {
      LOG(WARNING) << "Skipping the snapshot " << state->file.string() << ": " << *damage;
      continue;
    }
    const auto latest = std::ranges::max_element(state, states.end(), {}, &Candidate::written);
    LOG_IF(WARNING, latest->written > state->written + kTimeToCopy)
        << latest->file.string() << " was written after " << state->file.string()
        << ", so the two may be of different runs. Give each run its own snapshot_prefix";
    return state->file;
  }
  return std::nullopt;
}

}  // namespace framework
