#include "framework/solvers/replica.hpp"

#include <glog/logging.h>

#include <algorithm>
#include <utility>

#include "framework/core/units.hpp"
#include "framework/net/internals.hpp"
#include "framework/parallel/job.hpp"
#include "framework/solvers/gradient_reducer.hpp"
#include "framework/solvers/nets.hpp"
#include "framework/solvers/schedule.hpp"

namespace framework {
namespace {

void RequireSame(Job& job, const std::string& description, const char* what) {
  const std::vector<std::size_t> all = job.Gather(std::hash<std::string>{}(description));
  const auto other = std::ranges::find_if(all, [&](std::size_t hash) { return hash != all.front(); });
  if (other == all.end()) return;
  throw Error(Text("ranks 0 and ", other - all.begin(), " differ in their ", what, "; give every rank the same"));
}

// Ranks may have their own data, files and devices.
void RequireSameSolver(Job& job, caffe::SolverParameter solver) {
  for (const char* field : {"net", "net_param", "train_net", "train_net_param", "test_net", "test_net_param", "weights",
                            "snapshot_prefix", "random_seed", "solver_mode", "device_id"}) {
    caffe::SolverParameter::GetReflection()->ClearField(&solver,
                                                        caffe::SolverParameter::descriptor()->FindFieldByName(field));
  }
  RequireSame(job, solver.SerializeAsString(), "solvers' fields");
}

void ShareWeights(Job& job, const Net& net, const std::vector<std::shared_ptr<Net>>& test_nets) {
  BroadcastWeights(job, net);
  for (const auto& test_net : test_nets) {
    for (const auto& layer : test_net->layers()) {
      if (net.FindLayer(layer->name()) != nullptr) continue;
      for (const auto& blob : layer->blobs()) job.Broadcast(blob->mutable_values());
    }
  }
}

void LogBuckets(const GradientReducer& reducer, int ranks) {
  std::string sizes;
  for (const Bucket& bucket : reducer.buckets()) {
    sizes += (sizes.empty() ? ": " : ", ") + ByteSize(bucket.size() * sizeof(float));
  }
  LOG_IF(INFO, IsFirstRank()) << "Averaging the gradients of " << Plural(ranks, "rank") << " through "
                              << reducer.transport().name() << ", in "
                              << Plural(std::ssize(reducer.buckets()), "bucket") << sizes;
}

}  // namespace

void BroadcastWeights(Job& job, const Net& net) {
  GraphOf(net).parameters.CheckSizes();
  std::string description;
  for (const auto& parameter : GraphOf(net).parameters.list()) {
    description +=
        Text(ToString(parameter.shape), ' ', parameter.lr_mult.value_or(1), ' ', parameter.decay_mult.value_or(1), ' ');
  }
  RequireSame(job, description, "nets' parameters");
  for (const auto& parameter : GraphOf(net).parameters.list()) job.Broadcast(parameter.blob->mutable_values());
}

Replica::Replica(const caffe::SolverParameter& solver, Net& net, const std::vector<std::shared_ptr<Blob>>& history)
    : solver_(solver), net_(net), history_(history) {
  const Ranks ranks = CurrentRanks();
  CheckRanks(ranks);
  TakeShard(ranks);
}

Replica::~Replica() = default;

// A rank's passes of one iteration have consecutive batches, so that a clip of video stays whole.
void Replica::TakeShard(Ranks ranks) {
  ExecutorOf(net_).position().SetShard({ranks.rank, ranks.count, solver_.iter_size()});
}

std::int64_t Replica::batches_done() const {
  const Shard& shard = ExecutorOf(net_).position().shard();
  return shard.first + net_.passes() * shard.count;
}

void Replica::SeekBatch(std::int64_t batches) {
  Shard shard = ExecutorOf(net_).position().shard();
  shard.first = shard.count > 1 && batches > 0 ? batches % (shard.count * shard.run) : 0;
  ExecutorOf(net_).position().SetShard(shard);
  net_.Seek((batches - shard.first) / shard.count);
}

void Replica::RunCollective(const std::string& activity, const Progress& progress, const std::function<void()>& work) {
  if (!job_) job_ = Job::Current();
  if (!job_) return work();
  job_->RunCollective(Text(activity, " on the ", CurrentDevice() == Device::kGpu ? "GPU" : "CPU"), [&] {
    if (std::ranges::max(job_->Gather(changed_ ? 1 : 0)) != 0) SynchronizeWithFirstRank(progress);
    if (Transport& transport = job_->SelectTransport(); !reducer_ || &reducer_->transport() != &transport) {
      reducer_.reset();
      reducer_ = std::make_unique<GradientReducer>(solver_, net_, transport);
      LogBuckets(*reducer_, job_->ranks().count);
    }
    work();
  });
}

void Replica::SynchronizeWithFirstRank(const Progress& progress) {
  RequireSameSolver(*job_, solver_);
  struct Position {
    std::int64_t iteration;
    std::int64_t batches;
    std::uint64_t seed;
    ScheduleState schedule;
  };
  const Position first =
      job_->FromFirstRank(Position{progress.iteration, batches_done(), net_.seed(), progress.schedule.state()});
  progress.iteration = first.iteration;
  progress.schedule.state() = first.schedule;
  if (net_.seed() != first.seed) {
    net_.Reseed(first.seed);
    for (std::size_t i = 0; i < progress.test_nets.size(); ++i) {
      progress.test_nets[i]->Reseed(TestNetSeed(first.seed, i));
    }
  }
  TakeShard(job_->ranks());
  SeekBatch(first.batches);
  ShareWeights(*job_, net_, progress.test_nets);
  for (const auto& blob : history_) job_->Broadcast(blob->mutable_values());
  changed_ = false;
}

void Replica::AverageGradients() {
  if (reducer_) reducer_->ReduceNow(/*with_gradients=*/true);
}

float Replica::AverageLoss(float own) {
  if (!reducer_) return own;
  reducer_->ReduceNow(/*with_gradients=*/false);
  return ContextOf(net_).status().Read(Device::kCpu)->loss;
}

SolverAction Replica::Agree(SolverAction request) {
  if (!job_) return request;
  own_.stop = own_.stop || request == SolverAction::kStop;
  own_.snapshot = own_.snapshot || request == SolverAction::kSnapshot;
  if (++calls_since_vote_ >= calls_until_vote_) Vote();
  if (std::exchange(agreed_.snapshot, false)) return SolverAction::kSnapshot;
  return std::exchange(agreed_.stop, false) ? SolverAction::kStop : SolverAction::kNone;
}

// Clocks differ, so the ranks also agree on the call at which they vote next.
void Replica::Vote() {
  constexpr std::chrono::duration<double> kInterval(0.25);
  const auto now = std::chrono::steady_clock::now();
  const double growth = std::min(kInterval / (now - std::exchange(last_vote_, now)), 2.0);
  calls_until_vote_ = static_cast<std::int64_t>(growth * static_cast<double>(std::exchange(calls_since_vote_, 0)));
  struct Ballot {
    Requests requests;
    std::int64_t calls_until_next;
  };
  for (const Ballot& ballot : job_->Gather(Ballot{std::exchange(own_, {}), calls_until_vote_})) {
    agreed_.stop = agreed_.stop || ballot.requests.stop;
    agreed_.snapshot = agreed_.snapshot || ballot.requests.snapshot;
    calls_until_vote_ = std::min(calls_until_vote_, ballot.calls_until_next);
  }
}

}  // namespace framework
