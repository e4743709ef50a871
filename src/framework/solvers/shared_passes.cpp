#include "framework/solvers/shared_passes.hpp"

#include <algorithm>
#include <utility>

#include "framework/net/internals.hpp"
#include "framework/parallel/job.hpp"

namespace framework {
namespace {

bool TakesAnyBatch(const std::shared_ptr<Layer>& layer) { return layer->sharding() == Sharding::kAnyBatch; }

}  // namespace

std::vector<PassResults> GatherResults(Job* job, const Net& net, PassResults own) {
  if (job == nullptr) return {std::move(own)};
  const int ranks = job->ranks().count;
  std::vector<PassResults> all(ranks);
  const std::vector<float> losses = job->Gather(own.loss);
  for (int rank = 0; rank < ranks; ++rank) all[rank].loss = losses[rank];
  for (const auto member : {&PassResults::outputs, &PassResults::counts}) {
    (own.*member).resize(net.output_ids().size());
    for (std::vector<float>& values : own.*member) {
      std::vector<std::vector<float>> lists = job->GatherLists(std::move(values));
      for (int rank = 0; rank < ranks; ++rank) (all[rank].*member).push_back(std::move(lists[rank]));
    }
  }
  return all;
}

SharedTest::SharedTest(Job* job, Net& net, std::int64_t batches) : job_(job), net_(net), batches_(batches) {
  if (job == nullptr || job->ranks().count == 1 || !std::ranges::all_of(net.layers(), TakesAnyBatch)) return;
  ranks_ = job->ranks().count;
  ExecutorOf(net).position().SetShard(
      {.rank = job->ranks().rank, .count = ranks_, .first = job->FromFirstRank(net.passes())});
  net.Seek(0);
}

SharedTest::~SharedTest() {
  if (ranks_ == 1) return;
  const std::int64_t first = ExecutorOf(net_).position().shard().first;
  ExecutorOf(net_).position().SetShard({});
  net_.Seek(first + batches_done_);
}

std::vector<PassResults> SharedTest::RunRound() {
  const int ranks = static_cast<int>(std::min<std::int64_t>(ranks_, batches_ - batches_done_));
  const bool takes_part = job_ == nullptr || job_->ranks().rank < ranks;
  std::vector<PassResults> all =
      GatherResults(job_, net_, takes_part ? ResultsOf(net_, net_.Forward()) : PassResults{});
  all.resize(ranks);
  batches_done_ += ranks;
  return all;
}

}  // namespace framework
