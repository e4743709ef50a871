#include "framework/solvers/snapshot_files.hpp"

#include <glog/logging.h>

#include <algorithm>
#include <charconv>
#include <chrono>
#include <functional>
#include <string_view>
#include <utility>
#include <vector>

#include "framework/error.hpp"
#include "framework/io/checksum.hpp"
#include "framework/io/files.hpp"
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

// Takes the part of a name after "PREFIX_iter_". Returns its iteration, if it has this extension in either format.
std::optional<std::int64_t> IterationOf(std::string_view ending, std::string_view extension) {
  if (ending.ends_with(".h5")) ending.remove_suffix(3);
  std::int64_t iteration = 0;
  const std::from_chars_result number = std::from_chars(ending.data(), ending.data() + ending.size(), iteration);
  return number.ec == std::errc() && std::string_view(number.ptr, ending.end()) == extension ? std::optional(iteration)
                                                                                             : std::nullopt;
}

// Returns the solver states with this prefix, the highest iteration first.
std::vector<Candidate> ListStates(const fs::path& prefix) {
  const fs::path start = Text(prefix, "_iter_");
  std::vector<Candidate> states;
  for (const fs::path& file : FilesWithPrefix(start, [](std::string_view /*ending*/) { return true; })) {
    const std::string ending = file.filename().string().substr(start.filename().native().size());
    std::error_code ignored;
    if (const auto iteration = IterationOf(ending, ".solverstate")) {
      states.push_back({*iteration, fs::last_write_time(file, ignored), file});
    }
  }
  std::ranges::sort(states, std::greater{});
  return states;
}

fs::path PrefixOf(const SolverDefinition& solver) {
  std::error_code ignored;
  const fs::path solver_file = fs::exists(solver.origin.file(), ignored) ? solver.origin.file() : "solver";
  if (!solver.param.has_snapshot_prefix()) return fs::path(solver_file).replace_extension();
  const fs::path prefix = solver.param.snapshot_prefix();
  const bool is_folder = fs::is_directory(prefix, ignored) || (!prefix.empty() && !prefix.has_filename());
  return is_folder ? prefix / solver_file.stem() : prefix;
}

// `later` has a lower iteration, but was written after `state`.
bool AreOfOneRun(const Candidate& state, const Candidate& later) {
  constexpr std::chrono::minutes kTimeToCopy(10);  // Copying a folder gives its files new times, in any order.
  const auto one = ReadSolverState(state.file).position;
  const auto other = ReadSolverState(later.file).position;
  return later.written <= state.written + kTimeToCopy && (!one || !other || one->seed == other->seed);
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

SnapshotFiles::SnapshotFiles(const SolverDefinition& solver, bool overwrite)
    : prefix_(PrefixOf(solver)),
      is_hdf5_(solver.param.snapshot_format() == caffe::SolverParameter::HDF5),
      weights_extension_(solver.param.snapshot_format() == caffe::SolverParameter::PARAMS ? ".params" : ".caffemodel"),
      overwrite_(overwrite) {}

fs::path SnapshotFiles::PathAt(std::int64_t iteration, std::string_view extension) const {
  return Text(prefix_, "_iter_", iteration, extension, is_hdf5_ ? ".h5" : "");
}

void SnapshotFiles::CheckFolder() const { PrepareOutputFolder(Text(prefix_, "_*")); }

void SnapshotFiles::Claim() {
  if (!run_) run_.emplace(prefix_, overwrite_);
}

void SnapshotFiles::NoteResumed(const fs::path& state_file, std::int64_t iteration) {
  const fs::path name = Text(prefix_, "_iter_", iteration, ".solverstate");
  own_up_to_ = IsSameFile(state_file, name) || IsSameFile(state_file, Text(name, ".h5")) ? iteration : -1;
}

// After the first time, a file can be in the way only if a script has gone back to an earlier snapshot.
void SnapshotFiles::MakeRoom(std::int64_t iteration) {
  Claim();
  if (std::exchange(has_written_, true)) return run_->SetAside({WeightsAt(iteration), StateAt(iteration)});
  std::vector<fs::path> earlier = FilesWithPrefix(Text(prefix_, "_iter_"), [&](std::string_view ending) {
    const auto weights = IterationOf(ending, weights_extension_);
    const std::int64_t found = weights.value_or(IterationOf(ending, ".solverstate").value_or(-1));
    return found == iteration || found > own_up_to_;
  });
  std::erase_if(earlier, [&](const fs::path& file) {
    return !IsSameFile(file, WeightsAt(iteration)) &&
           std::ranges::any_of(starting_weights_, std::bind_front(IsSameFile, file));
  });
  run_->SetAside(earlier);
  if (!overwrite_) return;
  // A state that this run never reaches would be resumed in place of its own.
  for (const Candidate& state : ListStates(prefix_)) {
    if (std::error_code ignored; state.iteration > own_up_to_) fs::remove(state.file, ignored);
  }
}

fs::path FindWeights(const fs::path& state_file, const fs::path& recorded) {
  for (const fs::path& candidate : {state_file.parent_path() / recorded.filename(), recorded}) {
    if (std::error_code ignored; fs::exists(candidate, ignored)) return candidate;
  }
  throw Error(Origin(state_file.string()), Text("its weights, \"", recorded, "\", are neither there nor beside it"));
}

std::uint32_t ChecksumOfValues(const StoredSolverState& state) {
  return ChecksumOfValues(state.carried, ChecksumOfValues(state.history));
}

std::optional<std::string> FindAlteration(const fs::path& state_file, const StoredSolverState& state) {
  if (!state.checksums || state.learned_net.empty()) return std::nullopt;
  const fs::path weights = FindWeights(state_file, state.learned_net);
  const StoredSolverState::Checksums found{ChecksumOfFile(weights), ChecksumOfValues(state)};
  if (found == state.checksums) return std::nullopt;
  return Text(found.values == state.checksums->values ? weights : state_file,
              " has been damaged or changed since the snapshot was taken");
}

std::optional<fs::path> FindNewestSnapshot(const fs::path& prefix) {
  const std::vector<Candidate> states = ListStates(prefix);
  for (auto state = states.begin(); state != states.end(); ++state) {
    if (const std::optional<std::string> damage = FindDamage(*state)) {
      LOG(WARNING) << "Skipping the snapshot " << state->file.string() << ": " << *damage;
      continue;
    }
    const auto latest = std::ranges::max_element(state, states.end(), {}, &Candidate::written);
    if (latest->written > state->written && !FindDamage(*latest) && !AreOfOneRun(*state, *latest)) {
      throw Error(Text(latest->file, " was written after ", state->file, ", so the two are of different runs; ",
                       "choose one with --snapshot, or move the other run's files away"));
    }
    return state->file;
  }
  return std::nullopt;
}

}  // namespace framework
