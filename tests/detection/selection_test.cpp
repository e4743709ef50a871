// Compares ranking, NMS and matching with the simplest implementation of each.
#include "framework/families/detection/selection.hpp"

#include <barrier>
#include <numeric>
#include <thread>
#include <type_traits>

#include "framework/families/detection/average_precision.hpp"
#include "framework/families/detection/layers/matching.hpp"
#include "framework/kit/workspace.hpp"
#include "tests/support/devices.hpp"
#include "tests/support/tensor.hpp"

namespace framework::test {
namespace {

using detection::Box;
using detection::BoxLists;
using detection::DetectionSelector;
using detection::DistanceIoU;
using detection::FindBestCandidates;
using detection::IoU;
using detection::kAll;
using detection::kDetectionColumns;
using detection::KeepBest;
using detection::MatchBipartite;
using detection::MatchingProblem;
using detection::NmsRule;
using detection::PixelIoU;
using detection::PriorMatch;
using detection::RankedLists;
using detection::Ranking;
using detection::RunNms;
using detection::ScoreLists;
using detection::Target;
using detection::WriteDetections;

// Runs CPU threads like the threads of a GPU block, so that the kernels' cooperation is tested without a GPU.
class ThreadTeam {
 public:
  static constexpr int kSize = 3;

  template <class Kernel>
  static void Run(std::int64_t jobs, const Kernel& kernel) {
    Shared shared;
    std::vector<std::jthread> threads;
    threads.reserve(kSize);
    for (int rank = 0; rank < kSize; ++rank) {
      threads.emplace_back([&, rank] {
        for (std::int64_t job = 0; job < jobs; ++job) kernel(ThreadTeam(shared, rank), job);
      });
    }
  }

  int rank() const { return rank_; }
  static int size() { return kSize; }
  void Sync() const { shared_->barrier.arrive_and_wait(); }
  std::uint64_t Least(std::uint64_t key) const { return std::ranges::min(Gather(key)); }
  int Count(int share) const {
    const auto shares = Gather(share);
    return static_cast<int>(std::reduce(shares.begin(), shares.end()));
  }

 private:
  struct Shared {
    std::barrier<> barrier{kSize};
    std::array<std::uint64_t, kSize> values{};
  };

  ThreadTeam(Shared& shared, int rank) : shared_(&shared), rank_(rank) {}

  std::array<std::uint64_t, kSize> Gather(std::uint64_t value) const {
    Sync();
    shared_->values[rank_] = value;
    Sync();
    return shared_->values;
  }

  Shared* shared_;
  int rank_;
};

// Corners are multiples of 1/64 and scores of 1/16, so both devices round alike, and there are many ties.
std::vector<float> RandomBoxes(std::int64_t count, std::uint64_t seed) {
  std::vector<float> corners = Uniform({count, 4}, seed, 0, 1).values;
  for (std::size_t i = 0; i < corners.size(); ++i) {
    corners[i] = i % 4 < 2 ? std::floor(48 * corners[i]) / 64 : corners[i - 2] + std::ceil(16 * corners[i] + 1) / 64;
  }
  return corners;
}

struct Problem {
  Problem(Extent size, int limit, NmsRule suppression) : extent(size), top_k(limit), rule(suppression) {
    SetValues(boxes, {{extent.outer * extent.channels * 4}, RandomBoxes(extent.outer * extent.channels, 1)});
    SetValues(scores, Uniform({extent.count()}, 2));
    for (float& score : scores.mutable_values()) score = std::round(16 * score) / 16;
    scores.mutable_values()[extent.count() / 2] = NAN;
  }

  ScoreLists Scores(Device device) const { return {scores.data(device), extent, -0.5F, 1, top_k}; }
  BoxLists Boxes(Device device) const { return {reinterpret_cast<const Box*>(boxes.data(device)), extent}; }

  Extent extent;
  int top_k;
  NmsRule rule;
  Blob boxes;
  Blob scores;
};

using Row = std::array<float, kDetectionColumns>;

// Returns the indices of the `most` highest scores, best first.
std::vector<int> Best(const std::vector<float>& scores, int most) {
  std::vector<int> order;
  for (int i = 0; i < std::ssize(scores); ++i) {
    if (scores[i] > -0.5F) order.push_back(i);
  }
  std::ranges::sort(order, {}, [&](int i) { return std::pair(-scores[i], i); });
  order.resize(std::min<std::size_t>(order.size(), most));
  return order;
}

void SuppressPlainly(const Problem& problem, int image, int label, std::vector<Row>& rows) {
  const std::int64_t list = image * problem.extent.inner + label;
  std::vector<float> scores(problem.extent.channels);
  for (int i = 0; i < std::ssize(scores); ++i) scores[i] = problem.Scores(Device::kCpu).At(list, i);
  std::vector<Box> kept;
  float threshold = problem.rule.threshold;
  for (const int i : Best(scores, problem.top_k)) {
    const Box box = problem.Boxes(Device::kCpu).Of(list)[i];
    if (std::ranges::any_of(kept, [&](const Box& other) { return IoU(other, box) > threshold; })) continue;
    kept.push_back(box);
    rows.push_back({static_cast<float>(image), static_cast<float>(label), scores[i], box.x1, box.y1, box.x2, box.y2});
    if (threshold > 0.5F) threshold *= problem.rule.eta;
  }
}

std::vector<float> SelectPlainly(const Problem& problem) {
  std::vector<float> values;
  for (int image = 0; image < problem.extent.outer; ++image) {
    std::vector<Row> rows;
    for (int label = 0; label < problem.extent.inner; ++label) SuppressPlainly(problem, image, label, rows);
    std::vector<float> scores(rows.size());
    std::ranges::transform(rows, scores.begin(), [](const Row& row) { return row[2]; });
    std::vector<int> best = Best(scores, problem.rule.most_kept);
    std::ranges::sort(best);
    for (const int i : best) values.insert(values.end(), rows[i].begin(), rows[i].end());
  }
  return values;
}

void ExpectPlainResult(const Problem& problem) {
  const Device device = CurrentDevice();
  Workspace workspace;
  Blob top;
  DetectionSelector().Select(device, workspace, problem.Scores(device), problem.Boxes(device), problem.rule, top);
  EXPECT_TRUE(Values(top).values == SelectPlainly(problem)) << ToString(top.shape());
}

TEST_ON_DEVICES(Selection, SettlesTiesByClassAndThenByIndex) {
  for (const int most_kept : {kAll, 1, 37, 5000}) {
    ExpectPlainResult({{2, 300, 4}, kAll, {.threshold = 0.3F, .most_kept = most_kept}});
  }
  ExpectPlainResult({{3, 300, 3}, 50, {.threshold = 0.9F, .eta = 0.97F, .most_kept = 60}});
}

TEST_ON_DEVICES(Selection, TakesMoreCandidatesAndClassesThanABlockHasThreads) {
  ExpectPlainResult({{1, 20'000, 1}, kAll, {.threshold = 0.1F}});
  ExpectPlainResult({{1, 1500, 1}, kAll, {.threshold = 0.7F}});
  ExpectPlainResult({{1, 5000, 1}, kAll, {.threshold = 0.8F, .eta = 0.9999F}});
  ExpectPlainResult({{2, 5, 1100}, kAll, {.most_kept = 700}});
}

TEST(Selection, ATeamAgreesWithOneThread) {
  const Problem problem({2, 100, 5}, 70, {.threshold = 0.6F, .eta = 0.98F, .most_kept = 90});
  const ScoreLists scores = problem.Scores(Device::kCpu);
  Workspace workspace;
  Ranking ranking;
  const RankedLists ranked = ranking.Rank(Device::kCpu, workspace, scores);
  ThreadTeam::Run(scores.count(), RunNms{ranked, problem.Boxes(Device::kCpu), problem.rule});
  ThreadTeam::Run(2, KeepBest{scores, ranked, 90});

  std::vector<int> first_rows(scores.count());
  std::exclusive_scan(ranked.counts, ranked.counts + scores.count(), first_rows.begin(), 0);
  ASSERT_EQ(first_rows.back() + ranked.counts[scores.count() - 1], 180);
  std::vector<float> rows(180 * kDetectionColumns);
  const WriteDetections write{scores, problem.Boxes(Device::kCpu), ranked, 100, first_rows.data(), rows.data()};
  for (int i = 0; i < scores.extent.count(); ++i) write(i);
  EXPECT_EQ(rows, SelectPlainly(problem));
}

// Two types of one name would share the code of templates such as std::vector, whatever their sizes.
static_assert(!std::is_same_v<PriorMatch, detection::Match>);

TEST(Matching, ATeamGivesEachBoxTheBestPriorThatIsLeft) {
  constexpr int kPriors = 40;
  constexpr int kBoxes = 60;
  const std::vector<float> priors = RandomBoxes(kPriors, 3);
  const std::vector<float> corners = RandomBoxes(kBoxes / 2, 4);  // Each of these boxes is used twice.
  std::vector<Target> targets(kBoxes);
  for (int t = 0; t < kBoxes; ++t) targets[t] = {Box::From(&corners[t / 2 * 4]), 0, 1};

  std::vector<int> expected(kPriors, PriorMatch::kNone);
  std::vector<std::tuple<float, int, int>> pairs;
  for (int p = 0; p < kPriors; ++p) {
    for (int t = 0; t < kBoxes; ++t) pairs.emplace_back(-IoU(Box::From(&priors[4 * p]), targets[t].box), p, t);
  }
  std::ranges::sort(pairs);
  for (const auto& [negated, p, t] : pairs) {
    if (negated < 0 && expected[p] == PriorMatch::kNone && std::ranges::count(expected, t) == 0) expected[p] = t;
  }

  const int first_targets[] = {0, kBoxes};
  std::vector<PriorMatch> matches(kPriors, {.target = PriorMatch::kNone});
  std::vector<std::uint64_t> choices(kBoxes);
  const MatchingProblem matching{{.priors = priors.data(), .num_priors = kPriors, .sets = 1},
                                 targets.data(),
                                 first_targets,
                                 1,
                                 true,
                                 false,
                                 matches.data()};
  ThreadTeam::Run(kBoxes, FindBestCandidates{matching, choices.data()});
  ThreadTeam::Run(1, MatchBipartite{matching, choices.data()});
  for (int p = 0; p < kPriors; ++p) EXPECT_EQ(matches[p].target, expected[p]) << "prior " << p;

  // The method for crowds gives what the three kernels give together.
  for (int p = 0; p < kPriors; ++p) detection::MatchByThreshold{matching, 0.1F}(p);
  ThreadTeam::Run(kBoxes, FindBestCandidates{matching, choices.data()});
  ThreadTeam::Run(1, MatchBipartite{matching, choices.data()});
  const std::vector<PriorMatch> by_kernels = matches;
  std::ranges::fill(matches, PriorMatch{});
  detection::MatchCrowds(matching, 1, 0.1F);
  for (int p = 0; p < kPriors; ++p) {
    EXPECT_THAT(matches[p], testing::FieldsAre(by_kernels[p].target, by_kernels[p].overlap, by_kernels[p].claimed));
  }
}

TEST(Boxes, OverlapInEachMeasure) {
  constexpr Box kLeft{0, 0, 2, 2};
  constexpr Box kRight{1, 0, 3, 2};
  EXPECT_FLOAT_EQ(IoU(kLeft, kRight), 2.F / 6);
  EXPECT_FLOAT_EQ(PixelIoU(kLeft, kRight), 6.F / 12);
  EXPECT_FLOAT_EQ(DistanceIoU(kLeft, kRight, 0.5F), 2.F / 6 - std::sqrt(1.F / 13));
  EXPECT_EQ(IoU(kLeft, {2, 2, 0, 0}), 0) << "a reversed box";
  EXPECT_EQ(IoU({1, 1, 1, 1}, {1, 1, 1, 1}), 0);
}

}  // namespace
}  // namespace framework::test
