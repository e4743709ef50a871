// Training on data: learning, snapshots and resuming.
#include "tests/support/training.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdint>
#include <filesystem>
#include <string>
#include <utility>

#include "framework/io/solver_state.hpp"
#include "framework/net/internals.hpp"
#include "framework/net/score.hpp"
#include "framework/solver.hpp"
#include "layer_test/nets.hpp"
#include "tests/support/devices.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/files.hpp"
#include "tests/support/log_capture.hpp"
#include "tests/support/snapshots.hpp"
#include "tests/support/tensor.hpp"

namespace framework::test {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;

class Workshop : public ScratchDir {
 public:
  Workshop() { WriteTrainingFiles(); }
};

SolverDefinition Small(const std::string& fields = "") {
  return ParseSolver(kTrainingSolver + fields, "solver.prototxt");
}

Tensors WeightsAfter(int iterations, SolverDefinition definition, const SolverOptions& options = {}) {
  Solver solver(std::move(definition), options);
  solver.Step(iterations);
  return ParameterValues(*solver.net());
}

TEST_ON_DEVICES(Training, LearnsInEveryPrecision) {
  const Workshop workshop;
  for (const Precision precision : {Precision::kFp32, Precision::kTf32, Precision::kBf16, Precision::kFp16}) {
    Solver solver(Small("test_iter: 1 test_interval: 1000"), {.precision = precision, .keep_all_blobs = false});
    solver.Step(40);
    MeanScore score;
    for (int batch = 0; batch < 7; ++batch) score.AddBatch(*solver.test_nets()[0]);
    EXPECT_EQ(ToString(score.Summarize()[0]), "accuracy = 1") << ToString(precision);
    EXPECT_LT(score.loss(), 0.05) << ToString(precision);
  }
}

TEST_ON_DEVICES(Training, PlannedStepsMatchTheReference) {
  const Workshop workshop;
  for (const char* fields : {"", "iter_size: 3 clip_gradients: 2", "test_iter: 4 test_interval: 5"}) {
    const Tensors actual = WeightsAfter(12, Small(fields), {.keep_all_blobs = false});
    const OnCpu on_cpu;
    EXPECT_TRUE(Agree(actual, WeightsAfter(12, Small(fields), {.optimize = false}), 1e-3)) << fields;
  }
}

TEST_ON_GPU(Training, StepIsOneGraph) {
  const Workshop workshop;
  Solver solver(Small(), {.precision = Precision::kBf16, .keep_all_blobs = false});
  solver.Step(6);
  const std::int64_t before = ExecutorOf(*solver.net()).graphs_replayed();
  solver.Step(10);
  EXPECT_EQ(ExecutorOf(*solver.net()).graphs_replayed() - before, 10);
}

TEST_ON_DEVICES(Training, IterSizeEqualsALargerBatch) {
  const Workshop workshop;
  const auto train = [](int batch_size, int iter_size) {
    WriteFile("net.prototxt", Text(R"(
        layer { name: "data" type: "HDF5Data" top: "data" top: "label"
                hdf5_data_param { source: "data.txt" batch_size: )",
                                   batch_size, R"( } }
        layer { name: "dense" type: "InnerProduct" bottom: "data" top: "scores" inner_product_param { num_output: 2 } }
        layer { name: "loss" type: "SoftmaxWithLoss" bottom: "scores" bottom: "label" top: "loss" })"));
    return WeightsAfter(8, Small(Text("iter_size: ", iter_size)));
  };
  EXPECT_TRUE(Agree(train(3, 4), train(12, 1), 1e-4));
}

TEST(Training, SeedDecidesTheRun) {
  const Workshop workshop;
  SolverDefinition other = Small();
  other.param.set_random_seed(8);
  EXPECT_EQ(WeightsAfter(3, Small()), WeightsAfter(3, Small()));
  EXPECT_NE(WeightsAfter(3, Small()), WeightsAfter(3, other));
}

TEST(Snapshot, IsTakenWhenDueAndOnceAtTheEnd) {
  const Workshop workshop;
  const LogCapture log;
  Solver(Small("max_iter: 3 snapshot: 2")).Solve();
  Solver(Small("max_iter: 2 snapshot: 2 snapshot_format: HDF5")).Solve();
  EXPECT_THAT(log.Lines("Snapshotting"),
              ElementsAre("Snapshotting to binary proto file run_iter_2.caffemodel",
                          "Snapshotting solver state to binary proto file run_iter_2.solverstate",
                          "Snapshotting to binary proto file run_iter_3.caffemodel",
                          "Snapshotting solver state to binary proto file run_iter_3.solverstate",
                          "Snapshotting to HDF5 file run_iter_2.caffemodel.h5",
                          "Snapshotting solver state to HDF5 file run_iter_2.solverstate.h5"));
  EXPECT_EQ(ReadSnapshot("run_earlier_1/run_iter_2.caffemodel"), ReadSnapshot("run_iter_2.caffemodel.h5"));
}

TEST(Snapshot, StateHasHistoryForEveryParameter) {
  const Workshop workshop;
  Solver(Small("max_iter: 7")).Solve();
  const Tensors state = ReadSnapshot("run_iter_7.solverstate");
  EXPECT_THAT(state.at("iter"), Near({7}));
  EXPECT_THAT(state.at("current_step"), Near({1}));
  EXPECT_EQ(state.at("history/0").shape, (Shape{8, 1, 3, 3}));
  EXPECT_EQ(state.at("history/1"), Filled({8}, 0));  // This is the history of BatchNorm's means.
  EXPECT_EQ(state.size(), 2 + 8);
}

TEST(Snapshot, PrefixDefaultsToTheSolverAndMayBeAFolder) {
  const Workshop workshop;
  const auto snapshot = [](const char* prefix) {
    WriteFile("fit.prototxt", Text("net: 'net.prototxt' lr_policy: 'fixed' base_lr: 0.1 ", prefix));
    return Solver("fit.prototxt").Snapshot();
  };
  fs::create_directory("folder");
  EXPECT_EQ(snapshot(""), "fit_iter_0.solverstate");
  EXPECT_EQ(snapshot("snapshot_prefix: 'folder'"), "folder/fit_iter_0.solverstate");
  EXPECT_TRUE(fs::exists(snapshot("snapshot_prefix: 'new/deeper/x'")));
}

TEST(Snapshot, PlaceThatCannotBeWrittenFailsBeforeTraining) {
  const Workshop workshop;
  SolverDefinition definition = Small("max_iter: 3 display: 1");
  definition.param.set_snapshot_prefix("data.txt/run");
  const LogCapture log;
  EXPECT_THAT(ErrorOf([&] { Solver(definition).Solve(); }), Mentions({"data.txt"}));
  EXPECT_THAT(log.Lines("Iteration"), testing::IsEmpty());
}

// The runs do not share a seed, so the solver state has to carry it. A GPU may sum in any order, so only the CPU is
// exact.
TEST_ON_DEVICES(Resume, ContinuesAsIfNeverInterrupted) {
  const Workshop workshop;
  for (const std::string format : {"BINARYPROTO", "HDF5"}) {
    SolverDefinition definition = Small("iter_size: 2 test_iter: 3 test_interval: 4 snapshot_format: " + format);
    definition.param.clear_random_seed();
    Solver whole(definition);
    whole.Step(9);
    const fs::path state = whole.Snapshot();
    whole.Step(11);

    Solver resumed(definition);
    resumed.Restore(state);
    EXPECT_EQ(resumed.iter(), 9);
    resumed.Step(11);
    const double tolerance = CurrentDevice() == Device::kCpu ? 0 : 1e-3;
    EXPECT_TRUE(Agree(ParameterValues(*resumed.net()), ParameterValues(*whole.net()), tolerance)) << format;
    EXPECT_TRUE(
        Agree(Values(resumed.test_nets()[0]->blob("loss")), Values(whole.test_nets()[0]->blob("loss")), tolerance));
  }
}

TEST_ON_DEVICES(Resume, ContinuesAdamWInTheMiddleOfItsWarmUp) {
  const Workshop workshop;
  SolverDefinition definition = Small("type: 'AdamW' delta: 1e-4 warmup_iter: 6 max_iter: 12");
  definition.param.set_lr_policy("cosine");
  Solver whole(definition);
  whole.Step(4);
  Solver resumed(definition);
  resumed.Restore(whole.Snapshot());
  whole.Step(8);
  resumed.Step(8);
  EXPECT_TRUE(Agree(ParameterValues(*resumed.net()), ParameterValues(*whole.net()), 1e-3));
}

TEST(Resume, RefusesTheStateOfAnotherRule) {
  const Workshop workshop;
  Solver(Small("max_iter: 2")).Solve();
  // As Caffe's states do, this one does not name its rule.
  StoredSolverState state = ReadSolverState("run_iter_2.solverstate");
  state.type.clear();
  WriteSolverState("run_iter_2.solverstate", state);
  SolverDefinition rmsprop = Small("type: 'RMSProp'");
  rmsprop.param.clear_momentum();
  EXPECT_THAT(ErrorOf([&] { Solver(rmsprop).Restore("run_iter_2.solverstate"); }),
              Mentions({"run_iter_2.solverstate", "RMSProp did not write it"}));
  EXPECT_THAT(ErrorOf([] { Solver(Small("type: 'Adam'")).Restore("run_iter_2.solverstate"); }),
              Mentions({"8 history blobs", "Adam on this net has 16"}));
}

TEST(Resume, FindsWeightsThatMovedWithTheState) {
  const Workshop workshop;
  Solver first(Small("max_iter: 2"));
  first.Solve();
  fs::create_directory("kept");
  for (const fs::path file : {"run_iter_2.caffemodel", "run_iter_2.solverstate"}) fs::rename(file, "kept" / file);
  Solver second(Small());
  second.Restore("kept/run_iter_2.solverstate");
  EXPECT_EQ(ParameterValues(*second.net()), ParameterValues(*first.net()));
}

TEST(Resume, ExplainsAWrongFile) {
  const Workshop workshop;
  Solver(Small("max_iter: 1")).Solve();
  WriteFile("empty.solverstate", "");
  Solver solver(Small());
  for (const char* file : {"gone.solverstate", "empty.solverstate", "run_iter_1.caffemodel"}) {
    EXPECT_THAT(ErrorOf([&] { solver.Restore(file); }), Mentions({file}));
  }
  fs::remove("run_iter_1.caffemodel");
  EXPECT_THAT(ErrorOf([&] { solver.Restore("run_iter_1.solverstate"); }), Mentions({"run_iter_1.caffemodel"}));
  EXPECT_EQ(solver.iter(), 0);
}

TEST(FineTuning, StartsFromTheWeightsFieldAtIterationZero) {
  const Workshop workshop;
  Solver first(Small("max_iter: 2"));
  first.Solve();
  const Solver second(Small("weights: 'run_iter_2.caffemodel' test_iter: 1 test_interval: 1"));
  EXPECT_EQ(second.iter(), 0);
  EXPECT_EQ(ParameterValues(*second.net()), ParameterValues(*first.net()));
  EXPECT_EQ(ParameterValues(*second.test_nets()[0]), ParameterValues(*first.net()));
}

}  // namespace
}  // namespace framework::test
