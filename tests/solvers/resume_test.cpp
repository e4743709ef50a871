// --resume recovers a run after a kill, a full disk, a damaged snapshot or divergence.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <chrono>
#include <csignal>
#include <filesystem>
#include <set>
#include <string>
#include <thread>

#include "framework/io/solver_state.hpp"
#include "framework/kit/random.hpp"
#include "framework/solver.hpp"
#include "layer_test/nets.hpp"
#include "tests/support/devices.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/files.hpp"
#include "tests/support/log_capture.hpp"
#include "tests/support/process.hpp"
#include "tests/support/snapshots.hpp"
#include "tests/support/tensor.hpp"
#include "tests/support/training.hpp"

namespace framework::test {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

constexpr char kResume[] = "train --solver solver.prototxt --cpu --resume";

class Job : public ScratchDir {
 public:
  explicit Job(const std::string& fields) {
    WriteTrainingFiles();
    WriteFile("solver.prototxt", kTrainingSolver + fields);
  }
};

// Returns the iteration that a new solver resumes from, or -1.
std::int64_t ResumedAt() {
  Solver solver("solver.prototxt");
  return solver.Resume() ? solver.iter() : -1;
}

std::set<std::string> FilesWith(std::string_view part) {
  std::set<std::string> names;
  for (const auto& entry : fs::directory_iterator(".")) names.insert(entry.path().filename());
  std::erase_if(names, [&](const std::string& name) { return name.find(part) == std::string::npos; });
  return names;
}

void ChangeByte(const fs::path& file, std::string_view found_in) {
  std::string bytes = ReadFile(file);
  bytes.at(bytes.find(found_in)) ^= 1;
  WriteFile(file, bytes);
}

std::string_view BytesOf(const Tensor& tensor) {
  return {reinterpret_cast<const char*>(tensor.values.data()), tensor.values.size() * sizeof(float)};
}

class EitherFormat : public testing::TestWithParam<bool> {
 protected:
  static std::string Format() { return GetParam() ? " snapshot_format: HDF5" : ""; }
  static std::string Weights(int iteration) { return Text("run_iter_", iteration, ".caffemodel", Suffix()); }
  static std::string State(int iteration) { return Text("run_iter_", iteration, ".solverstate", Suffix()); }
  static const char* Suffix() { return GetParam() ? ".h5" : ""; }
};

// Training is killed 25 times for each of the two formats. A trial starts from scratch, is killed once or twice, and
// has to end with the same bytes as an uninterrupted run. The log line to wait for picks the stage of the kill, and a
// delay picks the moment within that stage.
TEST_P(EitherFormat, SurvivesBeingKilledAtAnyMoment) {
  constexpr int kKills = 25;
  constexpr int kLast = 24;
  const Job job(Text("max_iter: ", kLast, " snapshot: 3 display: 1 test_iter: 2 test_interval: 4", Format()));
  const ProcessOptions options{.environment = {"OMP_NUM_THREADS=1"}};
  ASSERT_EQ(RunTool(kResume, options).status, 0);
  const std::string weights = ReadFile(Weights(kLast));
  const Tensors history = ReadSnapshot(State(kLast));
  const std::set<std::string> files = FilesWith("");

  const std::vector<std::string> stages = {"Snapshotting to", "Snapshotting solver", ", lr = ", "Testing net",
                                           "Creating"};
  RandomStream random(1, GetParam());
  int resumed = 0;
  for (int kills = 0, trials = 0; kills < kKills; ++trials) {
    ASSERT_LT(trials, 10 * kKills) << "the runs end before they can be killed";
    for (const std::string& file : FilesWith("run_iter_")) fs::remove(file);
    for (std::int64_t left = 1 + random.Below(2); left > 0 && !fs::exists(State(kLast / 2 + 3)); --left) {
      Process process(kResume, options);
      const std::string& stage = stages[random.Below(std::ssize(stages))];
      for (std::int64_t times = 1 + random.Below(stage == "Creating" ? 2 : 3); times > 0; --times) {
        process.WaitFor(stage);
      }
      std::this_thread::sleep_for(std::chrono::microseconds(random.Below(1500)));
      process.Signal(SIGKILL);
      kills += process.Finish().status == -SIGKILL;
      ASSERT_LE(FilesWith(".partial").size(), 2);  // HDF5 is written in a folder of its own.
    }
    const Outcome outcome = RunTool(kResume, options);
    ASSERT_EQ(outcome.status, 0) << outcome.err;
    ASSERT_THAT(outcome.err, Not(HasSubstr("Skipping")));
    ASSERT_TRUE(ReadFile(Weights(kLast)) == weights) << outcome.err;
    ASSERT_EQ(ReadSnapshot(State(kLast)), history);
    // Weights whose state was never written have been moved aside.
    for (const std::string& folder : FilesWith("run_earlier_")) fs::remove_all(folder);
    ASSERT_EQ(FilesWith(""), files);
    resumed += outcome.err.find("Resuming from") != std::string::npos;
  }
  EXPECT_GT(resumed, 0);
}

TEST_P(EitherFormat, SkipsEveryKindOfDamageWithAWarning) {
  const Job job("max_iter: 14 snapshot: 2" + Format());
  Solver("solver.prototxt").Solve();
  EXPECT_EQ(ResumedAt(), 14);  // As text, "8" would sort after "14".
  fs::remove(State(14));
  fs::remove(Weights(12));
  fs::resize_file(State(10), fs::file_size(State(10)) / 2);
  ChangeByte(Weights(8), BytesOf(ReadSnapshot(Weights(8)).at("data/conv/0")));
  ChangeByte(State(6), BytesOf(ReadSnapshot(State(6)).at("history/0")));
  fs::copy_file(Weights(2), Weights(4), fs::copy_options::overwrite_existing);
  const LogCapture log;
  EXPECT_EQ(ResumedAt(), 2);
  EXPECT_THAT(log.Lines("Skipping"),
              ElementsAre(HasSubstr(Weights(12)), HasSubstr("truncated"), HasSubstr(Weights(8) + " has been damaged"),
                          HasSubstr(State(6) + " has been damaged"), HasSubstr(Weights(4) + " has been damaged")));

  EXPECT_THAT(ErrorOf([] { Solver("solver.prototxt").Restore(State(4)); }),
              HasSubstr(Weights(4) + " has been damaged"));
  WriteFile(Weights(2), "");
  EXPECT_EQ(ResumedAt(), -1);
}

TEST_P(EitherFormat, AFullDiskLeavesEarlierSnapshotsWhole) {
  if (!fs::is_character_file("/dev/full")) GTEST_SKIP() << "there is no /dev/full";
  const Job job("max_iter: 6 snapshot: 2" + Format());
  for (const std::string& file : {Weights(4), State(4)}) {
    fs::remove(Weights(4));
    fs::create_symlink("/dev/full", file);
    EXPECT_THAT(ErrorOf([] { Solver("solver.prototxt").Solve(); }), Mentions({file.c_str(), "the disk is full"}));
    fs::remove(file);
    EXPECT_EQ(ResumedAt(), 2);
  }
}

INSTANTIATE_TEST_SUITE_P(Resume, EitherFormat, testing::Bool(),
                         [](const testing::TestParamInfo<bool>& info) { return info.param ? "Hdf5" : "Binary"; });

TEST(Resume, TakesCaffesSnapshotsAndNoOtherRuns) {
  const Job job("max_iter: 4 snapshot: 2");
  Solver("solver.prototxt").Solve();
  for (const char* file : {"run_iter_2.solverstate", "run_iter_4.solverstate"}) {
    const StoredSolverState ours = ReadSolverState(file);
    WriteSolverState(file, {.iter = ours.iter, .learned_net = ours.learned_net, .history = ours.history});
  }
  for (const char* file : {"run2_iter_9.solverstate", "run_iter_1_iter_9.solverstate", "run_iter_9.solverstate.bak"}) {
    WriteFile(file, "another run's");
  }
  const LogCapture log;
  EXPECT_EQ(ResumedAt(), 4);
  EXPECT_THAT(log.Lines("Skipping"), IsEmpty());
  fs::last_write_time("run_iter_2.solverstate", fs::last_write_time("run_iter_4.solverstate") + std::chrono::hours(1));
  EXPECT_THAT(ErrorOf(ResumedAt), Mentions({"run_iter_2.solverstate was written after", "different runs"}));
  fs::resize_file("run_iter_4.caffemodel", fs::file_size("run_iter_4.caffemodel") - 1);
  EXPECT_EQ(ResumedAt(), 2);
}

TEST(Resume, DoesNotStartAfreshOverTheSnapshotsOfAnotherRule) {
  const Job job("max_iter: 2");
  Solver("solver.prototxt").Solve();
  WriteFile("solver.prototxt", Text(kTrainingSolver, "max_iter: 2 type: 'Adam'"));
  EXPECT_THAT(ErrorOf(ResumedAt), Mentions({"run_iter_2.solverstate", "SGD wrote it"}));
}

TEST(Resume, OneCommandFineTunesResumesAndFinishes) {
  const Job job("max_iter: 3");
  Solver pretrained("solver.prototxt");
  pretrained.Step(2);
  pretrained.net()->SaveWeights("start.caffemodel");
  const std::string command = Text(kResume, " --weights start.caffemodel");
  EXPECT_THAT(RunTool(command).err, Mentions({"Finetuning from start.caffemodel", "Starting afresh"}));
  WriteFile("solver.prototxt", Text(kTrainingSolver, "max_iter: 6"));
  EXPECT_THAT(RunTool(command).err, HasSubstr("Resuming from run_iter_3.solverstate"));
  const Tensors resumed = ReadSnapshot("run_iter_6.caffemodel");

  const Outcome finished = RunTool(command);
  EXPECT_EQ(finished.status, 0);
  EXPECT_THAT(finished.err, Not(HasSubstr("Snapshotting")));
  EXPECT_THAT(RunTool("train --solver solver.prototxt --cpu --weights start.caffemodel").err,
              Not(HasSubstr("Resuming")));
  EXPECT_EQ(ReadSnapshot("run_iter_6.caffemodel"), resumed);
  EXPECT_THAT(RunTool(Text(kResume, " --snapshot run_iter_3.solverstate")).err, HasSubstr("contradict"));
}

TEST(Resume, RepeatsAnInterruptedTestOnTheSameData) {
  for (const SolverAction action : {SolverAction::kStop, SolverAction::kSnapshot}) {
    const Job job("max_iter: 1 test_iter: 3 test_interval: 5");
    Solver first("solver.prototxt");
    first.SetActionFunction([&] { return first.test_nets()[0]->passes() == 2 ? action : SolverAction::kNone; });
    first.Solve();
    Solver second("solver.prototxt");
    second.Restore("run_iter_0.solverstate");
    EXPECT_EQ(second.test_nets()[0]->passes(), 0);
  }
}

TEST_ON_DEVICES(Resume, KeepsTheStateThatAnLstmCarries) {
  const ScratchDir dir;
  for (const char* format : {"BINARYPROTO", "HDF5"}) {
    const SolverDefinition definition = ParseSolver(Text("snapshot_format: ", format, R"(
        base_lr: 0.1 lr_policy: "fixed" snapshot_prefix: "run" net_param {
          layer { name: "data" type: "DummyData" top: "x" top: "cont" top: "target" dummy_data_param {
            shape { dim: [2, 3, 4] } shape { dim: [2, 3] } shape { dim: [2, 3, 5] }
            data_filler { type: "gaussian" } data_filler { value: 1 } data_filler { value: 0.5 } } }
          layer { name: "lstm" type: "LSTM" bottom: "x" bottom: "cont" top: "h"
                  recurrent_param { num_output: 5 weight_filler { type: "xavier" } } }
          layer { name: "loss" type: "EuclideanLoss" bottom: "h" bottom: "target" top: "loss" } })"));
    Solver whole(definition);
    whole.Step(5);
    Solver resumed(definition);
    resumed.Restore(whole.Snapshot());
    whole.Step(2);
    resumed.Step(2);
    const double tolerance = CurrentDevice() == Device::kCpu ? 0 : 1e-5;
    EXPECT_TRUE(Agree(ParameterValues(*resumed.net()), ParameterValues(*whole.net()), tolerance)) << format;
  }
}

// The first loss is finite, but the update that follows from it is not.
TEST_ON_DEVICES(Snapshot, IsNeverOfWeightsThatAreNotFinite) {
  const ScratchDir dir;
  WriteFile("run_iter_1.caffemodel", "an earlier run's");
  Solver solver(ParseSolver(R"(base_lr: 1e30 lr_policy: "fixed" max_iter: 1 snapshot_prefix: "run" net_param {
      layer { name: "x" type: "DummyData" top: "x" dummy_data_param { shape { dim: [1, 2] } data_filler { value: 1e30 } } }
      layer { name: "fc" type: "InnerProduct" bottom: "x" top: "y" loss_weight: 1 inner_product_param { num_output: 1 } }
      })"));
  EXPECT_THAT(ErrorOf([&] { solver.Solve(); }),
              Mentions({"layer \"fc\"", "parameter 0", "iteration 1", "no snapshot"}));
  EXPECT_EQ(ReadFile("run_iter_1.caffemodel"), "an earlier run's");
  EXPECT_THAT(FilesWith("solverstate"), IsEmpty());
}

}  // namespace
}  // namespace framework::test
