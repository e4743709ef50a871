// One rank's side of a job, within this process: shards, buckets, and when the buckets are all-reduced.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <string>
#include <vector>

#include "framework/net/internals.hpp"
#include "framework/parallel/job.hpp"
#include "framework/parallel/launcher.hpp"
#include "framework/solver.hpp"
#include "framework/solvers/buckets.hpp"
#include "layer_test/nets.hpp"
#include "tests/support/devices.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/files.hpp"
#include "tests/support/hdf5.hpp"
#include "tests/support/tensor.hpp"
#include "tests/support/training.hpp"

namespace framework::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

// A transport for a job of one rank. It records the size of each all-reduce, and a 0 for each wait.
class Listener final : public Transport {
 public:
  std::string_view name() const override { return "a listener"; }
  Ranks ranks() const override { return {}; }
  void Broadcast(std::span<std::byte> /*bytes*/) override {}
  void AllGather(std::span<const std::byte> mine, std::span<std::byte> all) override {
    std::ranges::copy(mine, all.begin());
  }
  void StartAllReduce(Device /*device*/, std::span<float> values) override {
    events.push_back(values.size());
    if (on_start) on_start(values);
  }
  void FinishAllReduces(Device /*device*/) override { events.push_back(0); }

  std::vector<std::size_t> events;
  std::function<void(std::span<float>)> on_start;
};

// The first layer fills a bucket.
constexpr char kTwoBuckets[] = R"(
layer { name: "in" type: "DummyData" top: "x" dummy_data_param { shape { dim: [5, 512] } data_filler { type: "gaussian" } } }
layer { name: "a" type: "InnerProduct" bottom: "x" top: "a"
        inner_product_param { num_output: 512 bias_term: false weight_filler { type: "xavier" } } }
layer { name: "norm" type: "BatchNorm" bottom: "a" top: "a" }
layer { name: "bend" type: "Sigmoid" bottom: "a" top: "a" }
layer { name: "b" type: "InnerProduct" bottom: "a" top: "b" loss_weight: 1
        inner_product_param { num_output: 4 bias_term: false weight_filler { type: "xavier" } } }
)";
constexpr std::size_t kSizeOfA = 512 * 512;
constexpr std::size_t kSizeOfB = 512 * 4;
constexpr std::size_t kStatus = 2;
constexpr std::size_t kTally = kStatus + 2 * 512 + 1;

class OneRank : public testing::Test {
 protected:
  void TearDown() override {
    if (Job::Current()) Job::Leave();
    SetRanks({});
  }

  static Listener& JoinAsListener() {
    auto listener = std::make_unique<Listener>();
    Listener& result = *listener;
    Job::Join(std::move(listener));
    return result;
  }

  static const char* WriteSolver(std::string_view net, const std::string& fields = "") {
    WriteFile("net.prototxt", net);
    WriteFile("solver.prototxt", kTrainingSolver + fields);
    return "solver.prototxt";
  }

  static std::vector<std::size_t> BucketSizes(const Solver& solver) {
    std::vector<std::size_t> sizes;
    for (const Bucket& bucket : CutIntoBuckets(GraphOf(*solver.net()).parameters, solver.param())) {
      sizes.push_back(bucket.size());
    }
    return sizes;
  }

 private:
  ScratchDir scratch_;
};

TEST_F(OneRank, AveragesABucketBeforeEarlierLayersHaveRunBackward) {
  Listener& listener = JoinAsListener();
  Solver solver(WriteSolver(kTwoBuckets));
  std::vector<bool> first_layer_is_done;
  listener.on_start = [&](std::span<float> /*values*/) {
    first_layer_is_done.push_back(Parameter(*solver.net(), "a/0").gradients()[0] != 0);
  };
  solver.Step(1);
  EXPECT_THAT(listener.events, ElementsAre(kTally, kSizeOfB, kSizeOfA, 0));
  EXPECT_THAT(first_layer_is_done, ElementsAre(false, false, true));
}

TEST_F(OneRank, AveragesGradientsOnceForAllOfIterSize) {
  const Listener& listener = JoinAsListener();
  Solver solver(WriteSolver(kTwoBuckets, "iter_size: 3"));
  solver.Step(1);
  EXPECT_THAT(listener.events, ElementsAre(kStatus, 0, kStatus, 0, kTally, kSizeOfB, kSizeOfA, 0));
}

// Both fusion and parameter sharing change which step is the last to write a gradient.
TEST_F(OneRank, NoGradientChangesOnceItsBucketHasLeft) {
  constexpr char kLayer[] =
      R"(type: "InnerProduct" inner_product_param { num_output: 512 weight_filler { type: "xavier" } })";
  const std::string net = Text(kTwoBuckets, R"(
    layer { name: "in2" type: "DummyData" top: "y" dummy_data_param { shape { dim: [4, 512] } data_filler { type: "gaussian" } } }
    layer { name: "c" bottom: "y" top: "c" param { name: "shared" } )",
                               kLayer, R"( }
    layer { name: "norm2" type: "BatchNorm" bottom: "c" top: "c" }
    layer { name: "scale" type: "Scale" bottom: "c" top: "c" scale_param { bias_term: true } }
    layer { name: "d" bottom: "y" top: "d" )",
                               kLayer, R"( }
    layer { name: "e" bottom: "d" top: "e" param { name: "shared" } )",
                               kLayer, R"( }
    layer { name: "f" bottom: "e" top: "f" )",
                               kLayer, R"( }
    layer { name: "g" bottom: "f" top: "g" )",
                               kLayer, R"( }
    layer { name: "sum" type: "Eltwise" bottom: "c" bottom: "g" top: "sum" }
    layer { name: "relu" type: "ReLU" bottom: "sum" top: "sum" loss_weight: 1 })");
  Listener& listener = JoinAsListener();
  Solver solver(WriteSolver(net), {.keep_all_blobs = false});
  ASSERT_GE(BucketSizes(solver).size(), 3);
  listener.on_start = [](std::span<float> values) { std::ranges::fill(values, 0); };
  solver.AddCallback(nullptr, [&] {
    for (const std::string& name : ParameterNames(*solver.net())) {
      const std::span<const float> gradients = Parameter(*solver.net(), name).gradients();
      EXPECT_EQ(std::ranges::count(gradients, 0), std::ssize(gradients)) << name;
    }
  });
  solver.Step(1);
}

TEST_F(OneRank, BucketsFollowTheSolversFields) {
  std::string frozen = kTwoBuckets;
  frozen.insert(frozen.find(R"(top: "a")"), "param { lr_mult: 0 } ");
  EXPECT_THAT(BucketSizes(Solver(WriteSolver(frozen))), ElementsAre(kSizeOfB));
  EXPECT_THAT(BucketSizes(Solver(WriteSolver(frozen, "clip_gradients: 1"))), testing::Contains(kSizeOfA));
  EXPECT_THAT(BucketSizes(Solver(WriteSolver(kTwoBuckets, "layer_wise_reduce: false"))),
              ElementsAre(testing::Gt(kSizeOfA + kSizeOfB)));
}

TEST_F(OneRank, KeepsItsWeightsWhenAnotherRanksPassHasGoneWrong) {
  Listener& listener = JoinAsListener();
  Solver solver(WriteSolver(kTwoBuckets));
  solver.Step(2);
  const Tensor before = Values(Parameter(*solver.net(), "b/0"));
  listener.on_start = [](std::span<float> values) { values[1] = 0.5F; };
  EXPECT_THAT(ErrorOf([&] { solver.Step(1); }), HasSubstr("another rank has met an error at iteration 2"));
  EXPECT_EQ(Values(Parameter(*solver.net(), "b/0")), before);
}

TEST_F(OneRank, TakesItsTurnsAtTheDataAndWritesItsOwnOutput) {
  WriteHdf5("items.h5", {{"data", Counting({100, 1}, 0)}, {"label", Filled({100}, 0)}});
  WriteFile("items.txt", "items.h5\n");
  const char* file = WriteSolver(R"(
    layer { name: "data" type: "HDF5Data" top: "data" top: "label" hdf5_data_param { source: "items.txt" batch_size: 2 } }
    layer { name: "out" type: "HDF5Output" bottom: "data" bottom: "label" hdf5_output_param { file_name: "out.h5" } })",
                                 "iter_size: 2 snapshot: 1");
  SetRanks({.rank = 1, .count = 3});
  Solver(file).Step(2);
  EXPECT_THAT(ReadHdf5("out.h5.rank1").arrays["data"].values, ElementsAre(4, 5, 6, 7, 16, 17, 18, 19));
  EXPECT_FALSE(std::filesystem::exists("run_iter_1.caffemodel"));

  SetRanks({.rank = 3, .count = 3});
  EXPECT_THAT(ErrorOf([&] { Solver{file}; }), HasSubstr("rank is 3, and the count of solvers 3"));
}

TEST_F(OneRank, AveragesThroughNcclWithinTheCapturedStepOnGpu) {
  if (!UseGpuOrSkip()) return;
  if (const std::string why = WhyNoNccl(); !why.empty()) GTEST_SKIP() << why;
  WriteSolver(kTwoBuckets, "iter_size: 2");
  const auto train = [] {
    Solver solver("solver.prototxt", {.keep_all_blobs = false});
    solver.Step(8);
    return std::pair(ParameterValues(*solver.net()), ExecutorOf(*solver.net()).graphs_replayed());
  };
  const auto [alone, graphs_alone] = train();
  setenv("NCCL_SOCKET_IFNAME", "lo", /*replace=*/1);
  Job::JoinThroughNccl(NewNcclId(), {});
  const auto [in_job, graphs_in_job] = train();
  EXPECT_TRUE(Agree(in_job, alone, 1e-5));
  EXPECT_GT(graphs_alone, 0);
  EXPECT_GT(graphs_in_job, graphs_alone);  // The all-reduces lie between graphs.
}

void RunScripts(const std::string& script) {
  RunRanks("/bin/sh", {"sh", "-c", script}, {{"RANK=0"}, {"RANK=1"}, {"RANK=2"}});
}

TEST(Launcher, WaitsForEveryRank) {
  const ScratchDir scratch;
  RunScripts("sleep 0.0$RANK; echo done >$RANK");
  for (const char* rank : {"0", "1", "2"}) EXPECT_EQ(ReadFile(rank), "done\n");
}

TEST(Launcher, StopsTheOthersWhenARankFailsOrIsKilled) {
  EXPECT_EQ(ErrorOf([] { RunScripts("[ $RANK = 1 ] && exit 3; exec sleep 600"); }),
            "rank 1 has failed with status 3, so the other ranks were stopped");
  EXPECT_THAT(ErrorOf([] { RunScripts("[ $RANK = 2 ] && kill -KILL $$; exec sleep 600"); }),
              HasSubstr("rank 2 was ended by signal 9"));
}

TEST(Launcher, PassesSignalsOnToTheFirstRank) {
  const ScratchDir scratch;
  // This ignores the signals that arrive before the launcher is ready for them.
  const auto previous = std::signal(SIGTERM, [](int /*signal*/) {});
  RunScripts(R"([ $RANK = 0 ] || exit 0
                trap 'heard=yes' TERM
                for try in $(seq 500); do [ "$heard" ] && break; kill -TERM $PPID; sleep 0.02; done
                echo $heard >heard)");
  static_cast<void>(std::signal(SIGTERM, previous));
  EXPECT_EQ(ReadFile("heard"), "yes\n");
}

}  // namespace
}  // namespace framework::test
