// The members of Solver that write and read snapshots.
#include <glog/logging.h>

#include <algorithm>

#include "framework/compute/copy.hpp"
#include "framework/core/units.hpp"
#include "framework/io/files.hpp"
#include "framework/io/solver_state.hpp"
#include "framework/solver.hpp"
#include "framework/solvers/loss_monitor.hpp"
#include "framework/solvers/nets.hpp"
#include "framework/solvers/schedule.hpp"
#include "framework/solvers/updater.hpp"

namespace framework {
namespace {

namespace fs = std::filesystem;

bool Exists(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(path, ignored);
}

// The weights that belong to a state are the ones beside it, if the two have been moved or copied together.
fs::path FindWeights(const fs::path& state_file, const fs::path& recorded) {
  for (const fs::path& candidate : {state_file.parent_path() / recorded.filename(), recorded}) {
    if (Exists(candidate)) return candidate;
  }
  throw Error(Origin(state_file.string()), Text("its weights, \"", recorded, "\", are neither there nor beside it"));
}

void CheckHistory(const fs::path& file, const StoredSolverState& state, const Updater& updater,
                  const std::string& type) {
  constexpr char kRemedy[] = "; resume with the net and solver type that wrote it, or start from its weights";
  const std::vector<std::shared_ptr<Blob>>& needed = updater.history();
  if (state.history.size() != needed.size()) {
    throw Error(Origin(file.string()), Text("it has ", Plural(std::ssize(state.history), "history blob"), ", but ",
                                            type, " on this net has ", needed.size(), kRemedy));
  }
  for (std::size_t i = 0; i < needed.size(); ++i) {
    const Blob& stored = *state.history[i];
    if (stored.count() != needed[i]->count()) {
      throw Error(Origin(file.string()),
                  Text("history blob ", i, " is ", ToString(stored.shape()), ", but its parameter in this net is ",
                       ToString(needed[i]->shape()), kRemedy));
    }
    // A state does not name its rule, but this tells most mix-ups before they turn the weights into NaN.
    if (updater.HoldsSquares(i) && std::ranges::any_of(stored.values(), [](float value) { return value < 0; })) {
      throw Error(Origin(file.string()),
                  Text("history blob ", i, " has negative values, so ", type, " did not write it", kRemedy));
    }
  }
}

}  // namespace

fs::path Solver::SnapshotPath(std::string_view extension) const {
  const fs::path solver_file = definition_.origin.file();
  fs::path prefix = param().snapshot_prefix();
  if (std::error_code ignored; !param().has_snapshot_prefix()) {
    prefix = Exists(solver_file) ? fs::path(solver_file).replace_extension() : "solver";
  } else if (fs::is_directory(prefix, ignored) || (!prefix.empty() && !prefix.has_filename())) {
    prefix /= Exists(solver_file) ? solver_file.stem() : "solver";
  }
  const bool hdf5 = param().snapshot_format() == caffe::SolverParameter::HDF5;
  return Text(prefix, "_iter_", iter_, extension, hdf5 ? ".h5" : "");
}

fs::path Solver::Snapshot() {
  Settle(0);
  const bool hdf5 = param().snapshot_format() == caffe::SolverParameter::HDF5;
  const char* kind = hdf5 ? "HDF5" : "binary proto";
  const fs::path weights = SnapshotPath(".caffemodel");
  PrepareOutputFolder(weights);
  LOG(INFO) << "Snapshotting to " << kind << " file " << weights.string();
  net_->SaveWeights(weights, hdf5 ? Net::WeightsFormat::kHdf5 : Net::WeightsFormat::kBinaryProto,
                    param().snapshot_diff());

  StoredSolverState::Position position{net_->seed(), net_->passes(), {}};
  for (const auto& net : test_nets_) position.test_passes.push_back(net->passes());
  fs::path state = SnapshotPath(".solverstate");
  LOG(INFO) << "Snapshotting solver state to " << kind << " file " << state.string();
  WriteSolverState(state, {iter_, schedule_->current_step(), weights.string(), updater_->history(), position});
  last_snapshot_ = iter_;
  return state;
}

void Solver::Restore(const fs::path& state_file) {
  Settle(0);
  LOG(INFO) << "Restoring previous solver status from " << state_file.string();
  const StoredSolverState state = ReadSolverState(state_file);
  CheckHistory(state_file, state, *updater_, param().type());
  if (!state.learned_net.empty()) net_->LoadWeights(FindWeights(state_file, state.learned_net));
  for (std::size_t i = 0; i < state.history.size(); ++i)
    CopyData(Device::kCpu, *state.history[i], *updater_->history()[i]);
  iter_ = state.iter;
  last_snapshot_ = -1;
  schedule_->set_current_step(state.current_step);
  monitor_->Reset();
  if (!state.position) return;  // Caffe wrote it, and does not go on where the data left off either.

  net_->Reseed(state.position->seed);
  net_->Seek(state.position->train_passes);
  for (std::size_t i = 0; i < std::min(test_nets_.size(), state.position->test_passes.size()); ++i) {
    test_nets_[i]->Reseed(TestNetSeed(state.position->seed, i));
    test_nets_[i]->Seek(state.position->test_passes[i]);
  }
}

}  // namespace framework
