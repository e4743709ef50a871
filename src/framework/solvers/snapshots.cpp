// The members of Solver that write and read snapshots.
#include <glog/logging.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <thread>

#include "framework/compute/copy.hpp"
#include "framework/core/buffer.hpp"
#include "framework/core/ranks.hpp"
#include "framework/core/system.hpp"
#include "framework/core/units.hpp"
#include "framework/io/checksum.hpp"
#include "framework/io/files.hpp"
#include "framework/io/solver_state.hpp"
#include "framework/net/internals.hpp"
#include "framework/parallel/mpi.hpp"
#include "framework/solver.hpp"
#include "framework/solvers/nets.hpp"
#include "framework/solvers/replica.hpp"
#include "framework/solvers/schedule.hpp"
#include "framework/solvers/snapshot_files.hpp"
#include "framework/solvers/training_queue.hpp"
#include "framework/solvers/updater.hpp"

namespace framework {
namespace {

namespace fs = std::filesystem;

constexpr char kRemedy[] = "; resume with the net and solver type that wrote it, or start from its weights";

// An update can overflow while the loss that it came from is still finite.
void RequireFiniteWeights(const Net& net, std::int64_t iteration) {
  for (const auto& layer : net.layers()) {
    for (std::size_t i = 0; i < layer->blobs().size(); ++i) {
      const std::span<const float> values = layer->blobs()[i]->values();
      const auto bad = std::ranges::find_if_not(values, [](float value) { return std::isfinite(value); });
      if (bad == values.end()) continue;
      layer->Fail("parameter ", i, " holds ", std::isnan(*bad) ? "NaN" : "an infinity", " at iteration ", iteration,
                  ", so no snapshot is taken; lower base_lr or set clip_gradients, and resume from an earlier one");
    }
  }
}

// The blobs are the layers' own.
std::vector<std::shared_ptr<Blob>> CarriedState(const Net& net) {
  std::vector<std::shared_ptr<Blob>> blobs;
  for (const auto& layer : net.layers()) {
    for (Blob& blob : layer->carried_state()) blobs.emplace_back(layer, &blob);
  }
  return blobs;
}

// With another batch size the sequences are different ones, so their state starts from zero.
void RestoreCarriedState(const std::vector<std::shared_ptr<Blob>>& stored, const Net& net) {
  const std::vector<std::shared_ptr<Blob>> blobs = CarriedState(net);
  const bool fits = std::ranges::equal(
      stored, blobs, {}, [](const auto& blob) { return blob->shape(); },
      [](const auto& blob) { return blob->shape(); });
  for (std::size_t i = 0; i < blobs.size(); ++i) {
    if (fits) {
      CopyData(Device::kCpu, *stored[i], *blobs[i]);
    } else {
      blobs[i]->data_buffer()->Clear();
    }
  }
}

void CheckHistory(const fs::path& file, const StoredSolverState& state, const Updater& updater,
                  const std::string& type) {
  if (!state.type.empty() && state.type != type) {
    throw Error(Origin(file.string()), Text(state.type, " wrote it, but the solver's type is ", type, kRemedy));
  }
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
    // Caffe's states do not name their rule, but this tells most mix-ups before they turn the weights into NaN.
    if (updater.HoldsSquares(i) && std::ranges::any_of(stored.values(), [](float value) { return value < 0; })) {
      throw Error(Origin(file.string()),
                  Text("history blob ", i, " has negative values, so ", type, " did not write it", kRemedy));
    }
  }
}

}  // namespace

fs::path Solver::Snapshot() {
  queue_->Wait();
  return IsFirstRank() ? WriteSnapshot(replica_->batches_done()) : files_->StateAt(iter_);
}

// Every rank has the weights, so the one that has failed writes them. It lets the first rank go ahead, in case the
// error is the same on all.
void Solver::SaveProgress() {
  if (!takes_snapshots_ || iter_ <= saved_iteration_) return;
  try {
    queue_->Reset();
    if (!IsFirstRank()) {
      std::this_thread::sleep_for(std::chrono::milliseconds(500) * std::min(CurrentRanks().rank, 4));
      if (fs::exists(files_->StateAt(iter_))) return;
    }
    WriteSnapshot(finished_batches_);
  } catch (const std::exception& error) {
    LOG(WARNING) << "The iterations since " << saved_iteration_ << " cannot be saved: " << error.what();
  }
}

// `batches` is the position in the training data.
fs::path Solver::WriteSnapshot(std::int64_t batches) {
  RequireFiniteWeights(*net_, iter_);
  const bool hdf5 = param().snapshot_format() == caffe::SolverParameter::HDF5;
  const char* kind = hdf5 ? "HDF5" : "binary proto";
  const fs::path weights = files_->WeightsAt(iter_);
  fs::path state = files_->StateAt(iter_);
  if (IsFirstRank() && iter_ != last_snapshot_) files_->MakeRoom(iter_);

  StoredSolverState::Position position{net_->seed(), batches, {}};
  for (const auto& net : test_nets_) position.test_passes.push_back(net->passes());
  // A resumed run repeats the tests that are under way.
  if (!test_starts_.empty()) position.test_passes = test_starts_;
  StoredSolverState stored{iter_, schedule_->state().current_step, weights.string(), updater_->history(), position};
  stored.type = param().type();
  stored.carried = CarriedState(*net_);
  if (Executor& executor = ExecutorOf(*net_); executor.scales_loss()) {
    const LossScale& scale = *executor.loss_scale().Read(Device::kCpu);
    stored.loss_scale = {scale.factor, scale.good_steps};
  }
  if (schedule_->follows_loss()) {
    stored.plateau = schedule_->state().plateau;
    stored.losses = queue_->losses().recent();
  }
  const std::uint32_t values = ChecksumOfValues(stored);  // This also brings the history to the host.

  LOG(INFO) << "Snapshotting to " << kind << " file " << weights.string();
  LOG(INFO) << "Snapshotting solver state to " << kind << " file " << state.string();
  const auto write = [&] {
    net_->SaveWeights(weights, {.with_diffs = param().snapshot_diff()});
    stored.checksums = {.weights = ChecksumOfFile(weights), .values = values};
    WriteSolverState(state, stored);
  };
  // mpirun kills its ranks a second after it has signalled them, which may be too soon for large weights.
  const bool may_be_killed = MpiIsRunning() && !Due(param().snapshot()) && !param().snapshot_diff();
  if (!may_be_killed || !RunDetached(write)) write();
  last_snapshot_ = saved_iteration_ = iter_;
  return state;
}

void Solver::Restore(const fs::path& state_file) {
  queue_->Wait();
  LOG(INFO) << "Restoring previous solver status from " << state_file.string();
  const StoredSolverState state = ReadSolverState(state_file);
  CheckHistory(state_file, state, *updater_, param().type());
  if (const std::optional<std::string> alteration = FindAlteration(state_file, state)) {
    throw Error(Text(*alteration, "; resume from another snapshot, or start from the weights, as with --weights"));
  }
  if (!state.learned_net.empty()) {
    const WeightsReport report = net_->LoadWeights(FindWeights(state_file, state.learned_net));
    if (!report.left_alone.empty()) {
      throw Error(Origin(state_file.string()), Text("it is of a net without ", Enumerate(report.left_alone), kRemedy));
    }
  }
  for (std::size_t i = 0; i < state.history.size(); ++i)
    CopyData(Device::kCpu, *state.history[i], *updater_->history()[i]);
  RestoreCarriedState(state.carried, *net_);
  *ExecutorOf(*net_).loss_scale().Overwrite(Device::kCpu) =
      state.loss_scale ? LossScale{state.loss_scale->factor, state.loss_scale->good_steps} : LossScale{};
  iter_ = saved_iteration_ = state.iter;
  files_->NoteResumed(state_file, iter_);
  last_snapshot_ = -1;
  schedule_->state() = {state.current_step, state.plateau.value_or(StoredSolverState::Plateau{})};
  queue_->Reset();
  queue_->losses().set_recent(state.losses);
  replica_->NoteChange();
  if (!state.position) return;  // Caffe's states have no position, and Caffe too restarts the data.

  net_->Reseed(state.position->seed);
  replica_->SeekBatch(state.position->train_passes);
  for (std::size_t i = 0; i < std::min(test_nets_.size(), state.position->test_passes.size()); ++i) {
    test_nets_[i]->Reseed(TestNetSeed(state.position->seed, i));
    test_nets_[i]->Seek(state.position->test_passes[i]);
  }
}

bool Solver::Resume() {
  const std::optional<fs::path> state_file = FindNewestSnapshot(files_->prefix());
  if (!state_file) {
    LOG(INFO) << "Starting afresh, since there is no complete snapshot " << files_->prefix().string() << "_iter_N";
    return false;
  }
  LOG(INFO) << "Resuming from " << state_file->string();
  Restore(*state_file);
  last_snapshot_ = iter_;
  return true;
}

}  // namespace framework
