// Compares `train` as several processes on this machine with `train` as one process.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <csignal>
#include <filesystem>
#include <sstream>
#include <string>
#include <vector>

#include "framework/io/database/writer.hpp"
#include "framework/parallel/nccl.hpp"
#include "tests/support/devices.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/files.hpp"
#include "tests/support/hdf5.hpp"
#include "tests/support/process.hpp"
#include "tests/support/snapshots.hpp"
#include "tests/support/training.hpp"

namespace framework::test {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;
using testing::SizeIs;

// These settings let Open MPI run as root, oversubscribe the cores, use only the loopback interface, and exit promptly.
// Open MPI also leaks memory from plugins that it has unloaded, which no sanitizer suppression could name.
const ProcessOptions kLocal{
    .environment = {"OMPI_ALLOW_RUN_AS_ROOT=1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1",
                    "OMPI_MCA_rmaps_base_oversubscribe=1", "PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe",
                    "OMPI_MCA_hwloc_base_binding_policy=none", "OMPI_MCA_mpi_yield_when_idle=1", "OMPI_MCA_pml=ob1",
                    "OMPI_MCA_btl=self,tcp", "OMPI_MCA_btl_tcp_if_include=lo", "OMPI_MCA_oob_tcp_if_include=lo",
                    "NCCL_SOCKET_IFNAME=lo", "OMPI_MCA_odls_base_sigkill_timeout=0", "OMP_NUM_THREADS=1",
                    "LSAN_OPTIONS=detect_leaks=0"}};

// Returns what follows the text in each line of the log that contains it.
std::vector<std::string> After(std::string_view text, const std::string& log) {
  std::vector<std::string> found;
  std::istringstream lines(log);
  for (std::string line; std::getline(lines, line);) {
    if (const std::size_t at = line.find(text); at != std::string::npos) found.push_back(line.substr(at + text.size()));
  }
  return found;
}

Tensor Figures(std::string_view name, const std::string& log) {
  Tensor figures;
  for (const std::string& text : After(name, log)) figures.values.push_back(std::stof(text));
  figures.shape = {std::ssize(figures.values)};
  EXPECT_FALSE(figures.values.empty()) << name << " is not in\n" << log;
  return figures;
}

// These layers have no BatchNorm, and enough weights for two buckets.
constexpr char kPlainLayers[] = R"(
layer { name: "a" type: "InnerProduct" bottom: "data" top: "a"
        inner_product_param { num_output: 512 weight_filler { type: "xavier" } } }
layer { name: "tanh" type: "TanH" bottom: "a" top: "a" }
layer { name: "b" type: "InnerProduct" bottom: "a" top: "b"
        inner_product_param { num_output: 512 weight_filler { type: "xavier" } } }
layer { name: "c" type: "InnerProduct" bottom: "b" top: "c"
        inner_product_param { num_output: 2 weight_filler { type: "xavier" } } }
layer { name: "loss" type: "SoftmaxWithLoss" bottom: "c" bottom: "label" top: "loss" }
)";
constexpr char kSgd[] = "base_lr: 0.01 momentum: 0.9 weight_decay: 0.01 clip_gradients: 2";
constexpr char kAdam[] = R"(type: "Adam" base_lr: 0.0005 momentum: 0.9 delta: 1e-4)";

std::string Hdf5(int batch) {
  return Text(R"(type: "HDF5Data" hdf5_data_param { source: "data.txt" shuffle: true batch_size: )", batch, " }");
}

std::string Lmdb(int batch) {
  return Text(R"(type: "Data" transform_param { scale: 0.004 crop_size: 3 mirror: true }
                 data_param { source: "lmdb" batch_size: )",
              batch, " }");
}

class SeveralRanks : public testing::Test {
 protected:
  SeveralRanks() { WriteTrainingFiles(); }

  static bool HasMpi() {
    return fs::exists(ToolPath("../lib/libdemitasse_mpi.so")) && RunTool("/usr/bin/env mpirun --version").status == 0;
  }

  static void WriteLmdb() {
    DatabaseWriter database("lmdb", Backend::kLmdb);
    for (int item = 0; item < 41; ++item) {
      caffe::Datum datum;
      datum.set_channels(1);
      datum.set_height(4);
      datum.set_width(4);
      datum.set_label(item % 2);
      for (const float value : Uniform({16}, item, 0, 127).values)
        datum.mutable_data()->push_back(static_cast<char>(value));
      database.Put(Text(100 + item), datum.SerializeAsString());
    }
    database.Commit();
  }

  static void WritePlainProblem(const std::string& source, const std::string& fields) {
    WriteFile("plain.prototxt", Text(R"(layer { name: "data" top: "data" top: "label" )", source, " }", kPlainLayers));
    WriteFile(
        "solver.prototxt",
        R"(net: "plain.prototxt" random_seed: 3 lr_policy: "fixed" snapshot_prefix: "run" max_iter: 7 display: 2 )" +
            fields);
  }

  // Writes a solver whose net has shuffling, BatchNorm and dropout.
  static void WriteSolver(const std::string& fields) { WriteFile("solver.prototxt", kTrainingSolver + fields); }

  static std::string Command(int ranks, std::string_view flags) {
    return Text(ranks == 1 ? "" : Text("/usr/bin/env mpirun -n ", ranks, ' '), ToolPath("train"),
                " --solver solver.prototxt ", flags);
  }

  static std::string Train(int ranks, std::string_view flags = "--cpu") {
    const Outcome outcome = RunTool(Command(ranks, flags), kLocal);
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return outcome.err;
  }

  static std::string Failure(int ranks, std::string_view flags = "--cpu") {
    const Outcome outcome = RunTool(Command(ranks, flags), kLocal);
    EXPECT_EQ(outcome.status, 1) << outcome.err;
    return outcome.err;
  }

  static Tensors TakeWeights(int iteration = 7) {
    const std::string file = Text("run_iter_", iteration, ".caffemodel");
    Tensors weights = ReadSnapshot(file);
    fs::remove(file);
    return weights;
  }

  // Returns a command for two ranks, in which rank 1 writes its process ID to the file "pid".
  static std::string CommandThatNamesRank1(std::string_view flags = "--cpu") {
    WriteFile("rank.sh", Text("echo $$ >pid; exec ", Command(1, flags)));
    return Text("/usr/bin/env mpirun -n 1 ", Command(1, flags), " : -n 1 sh rank.sh");
  }
  static void SignalRank1(int signal) { ASSERT_EQ(kill(std::stoi(ReadFile("pid")), signal), 0); }

 private:
  ScratchDir scratch_;
};

class Mpi : public SeveralRanks {
 protected:
  void SetUp() override {
    if (!HasMpi()) GTEST_SKIP() << "this build has no MPI, or there is no mpirun";
  }

  static void ExpectSameAsCombinedBatch(std::string (*source)(int), const char* rule) {
    WritePlainProblem(source(12), rule);
    const std::string log = Train(1);
    const Tensors alone = TakeWeights();
    for (const int ranks : {2, 3}) {
      WritePlainProblem(source(12 / ranks), rule);
      const std::string joint_log = Train(ranks);
      EXPECT_THAT(joint_log, HasSubstr(Text("of ", ranks, " ranks through MPI, in 2 buckets")));
      EXPECT_TRUE(Agree(TakeWeights(), alone, 1e-4));
      EXPECT_TRUE(Agree(Figures("), loss = ", joint_log), Figures("), loss = ", log), 1e-4));
      EXPECT_TRUE(Agree(Figures("#0: loss = ", joint_log), Figures("#0: loss = ", log), 1e-4));
    }
  }
};

TEST_F(Mpi, SgdFromHdf5IsAsWithTheCombinedBatch) { ExpectSameAsCombinedBatch(Hdf5, kSgd); }

TEST_F(Mpi, AdamFromHdf5IsAsWithTheCombinedBatch) { ExpectSameAsCombinedBatch(Hdf5, kAdam); }

TEST_F(Mpi, SgdFromLmdbIsAsWithTheCombinedBatch) {
  WriteLmdb();
  ExpectSameAsCombinedBatch(Lmdb, kSgd);
}

TEST_F(Mpi, AdamFromLmdbIsAsWithTheCombinedBatch) {
  WriteLmdb();
  ExpectSameAsCombinedBatch(Lmdb, kAdam);
}

TEST_F(Mpi, DropoutAndBatchNormLearnAsWithMoreIterSize) {
  WriteSolver("max_iter: 7 iter_size: 6");
  Train(1);
  Tensors alone = TakeWeights();
  WriteSolver("max_iter: 7 iter_size: 2");
  Train(3);
  Tensors joint = TakeWeights();
  for (Tensors* weights : {&alone, &joint}) {
    std::erase_if(*weights, [](const auto& entry) { return entry.first.starts_with("data/norm/"); });
  }
  EXPECT_TRUE(Agree(joint, alone, 1e-4));
}

TEST_F(Mpi, StatisticsAreTheMeanOverTheRanks) {
  WriteHdf5("data.h5", {{"data", {{4, 1}, {0, 2, 10, 14}}}});
  WriteFile("net.prototxt", R"(
    layer { name: "data" type: "HDF5Data" top: "data" hdf5_data_param { source: "data.txt" batch_size: 2 } }
    layer { name: "norm" type: "BatchNorm" bottom: "data" top: "norm" })");
  WriteSolver("max_iter: 1");
  Train(2);
  Tensors weights = TakeWeights(1);
  EXPECT_THAT(weights["data/norm/0"], Near({(1 + 12) / 2.F}));
  EXPECT_THAT(weights["data/norm/1"], Near({(2 + 8) / 2.F}));
  EXPECT_THAT(weights["data/norm/2"], Near({1}));
}

TEST_F(Mpi, TestsScoreTheSameBatchesAsOneProcessAndOneRankLogs) {
  constexpr char kTests[] = " test_iter: 5 test_interval: 2";
  WritePlainProblem(Hdf5(4), Text(kAdam, kTests, " iter_size: 3"));
  const std::string alone = Train(1);
  WritePlainProblem(Hdf5(4), Text(kAdam, kTests));
  const std::string joint = Train(3);
  constexpr char kScore[] = "Test net output #0: loss = ";
  EXPECT_THAT(After(kScore, joint), SizeIs(4));
  EXPECT_TRUE(Agree(Figures(kScore, joint), Figures(kScore, alone), 1e-4));
  for (const char* line : {"Solver scaffolding done", "Snapshotting to", "Optimization Done"}) {
    EXPECT_THAT(After(line, joint), SizeIs(1)) << line;
  }
}

TEST_F(Mpi, ResumesOnAnotherNumberOfRanks) {
  WritePlainProblem(Hdf5(2), Text(kAdam, " iter_size: 6"));
  Train(1);
  const Tensors unbroken = TakeWeights();
  WritePlainProblem(Hdf5(2), Text(kAdam, " iter_size: 3 snapshot: 3"));
  Train(2);
  WritePlainProblem(Hdf5(2), Text(kAdam, " iter_size: 2 snapshot: 5"));
  TakeWeights(6);
  TakeWeights(7);
  EXPECT_THAT(Train(3, "--cpu --resume"), HasSubstr("Resuming from run_iter_3.solverstate"));
  EXPECT_TRUE(Agree(TakeWeights(), unbroken, 1e-4));
  WritePlainProblem(Hdf5(2), Text(kAdam, " iter_size: 6"));
  Train(1, "--cpu --snapshot run_iter_5.solverstate");
  EXPECT_TRUE(Agree(TakeWeights(), unbroken, 1e-4));
}

TEST_F(Mpi, ASignalToOneRankStopsAllAtOneIteration) {
  WriteSolver("max_iter: 100000000 display: 100");
  Process job(CommandThatNamesRank1(), kLocal);
  job.WaitFor("Iteration 100 ");
  SignalRank1(SIGHUP);
  job.WaitFor("Snapshotting solver state");
  job.WaitFor("Iteration ");
  SignalRank1(SIGTERM);
  const Outcome outcome = job.Finish();
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_THAT(After("Snapshotting solver state", outcome.err), SizeIs(2));
  EXPECT_THAT(outcome.err, HasSubstr("Optimization stopped early"));
}

TEST_F(Mpi, AKilledRankEndsTheJob) {
  WriteSolver("max_iter: 100000000 display: 100");
  Process job(CommandThatNamesRank1(), kLocal);
  job.WaitFor("Iteration 100 ");
  SignalRank1(SIGKILL);
  const Outcome outcome = job.Finish();
  EXPECT_NE(outcome.status, 0);
  EXPECT_THAT(outcome.err, Mentions({"rank 1", "signal 9"}));
}

TEST_F(Mpi, ABadLabelOnOneRankEndsTheJobWithItsMessage) {
  Tensor labels = Filled({16}, 0);
  labels.values[13] = 9;
  WriteHdf5("data.h5", {{"data", Uniform({16, 3}, 1)}, {"label", labels}});
  WritePlainProblem(R"(type: "HDF5Data" hdf5_data_param { source: "data.txt" batch_size: 4 })", kSgd);
  EXPECT_THAT(After("Error: ", Failure(2)),
              testing::ElementsAre(Mentions({"rank 1: plain.prototxt:", "\"loss\"", "9 is outside 0..1"})));
}

TEST_F(Mpi, AMistakeThatAllRanksMeetIsReportedOnce) {
  WriteSolver("max_itr: 1");
  EXPECT_THAT(After("Error: ", Failure(3)), testing::ElementsAre(HasSubstr("max_itr")));
}

TEST_F(Mpi, RanksWithDifferentSolversAreRefused) {
  WriteSolver("max_iter: 1");
  WriteFile("other.prototxt", Text(kTrainingSolver, "max_iter: 2"));
  EXPECT_THAT(Failure(2, Text("--cpu : -n 1 ", ToolPath("train"), " --cpu --solver other.prototxt")),
              HasSubstr("ranks 0 and 2 differ in their solvers' fields"));
}

TEST_F(Mpi, TwoRanksThatShareACardAreAsOneProcessOnGpu) {
  if (!UseGpuOrSkip()) return;
  WritePlainProblem(Hdf5(12), kSgd);
  Train(1, "--gpu 0");
  const Tensors alone = TakeWeights();
  WritePlainProblem(Hdf5(6), kSgd);
  EXPECT_THAT(Train(2, "--gpu 0"), HasSubstr("of 2 ranks through MPI"));
  EXPECT_TRUE(Agree(TakeWeights(), alone, 1e-4));
}

TEST_F(SeveralRanks, AListOfGpusNamesOneThatIsMissing) {
  WriteSolver("max_iter: 1");
  EXPECT_THAT(Failure(1, "--gpu 62,63"), Mentions({"--gpu 62,63 asks for GPU 62", "--cpu"}));
}

// The images of rank 1 change their size, so it runs eagerly while rank 0 replays a graph.
TEST_F(SeveralRanks, TwoThroughNcclAreAsOneProcessOnGpu) {
  if (!UseGpuOrSkip()) return;
  if (const std::string why = WhyNoNccl(); !why.empty()) GTEST_SKIP() << why;
  std::string list;
  for (const int side : {4, 5, 4, 6}) {
    const std::string name = Text(list.size(), ".pgm");
    WriteFile(name,
              Text("P5 ", side, ' ', side, " 255\n", std::string(side * side, static_cast<char>(30 + list.size()))));
    list += Text(name, ' ', side % 2, '\n');
  }
  WriteFile("list.txt", list);
  constexpr char kSource[] = R"(type: "ImageData" transform_param { scale: 0.02 }
    image_data_param { source: "list.txt" batch_size: 1 is_color: false } }
    layer { name: "pool" type: "Pooling" bottom: "data" top: "data" pooling_param { pool: AVE global_pooling: true })";
  constexpr char kTests[] = " test_iter: 3 test_interval: 7";
  WritePlainProblem(kSource, Text(kAdam, kTests, " iter_size: 2"));
  const std::string log = Train(1, "--gpu 0");
  const Tensors alone = TakeWeights();
  WritePlainProblem(kSource, Text(kAdam, kTests));
  const std::string joint_log = Train(1, GpuCount() > 1 ? "--gpu 0,1" : "--gpu 0,0");
  EXPECT_THAT(joint_log, HasSubstr("of 2 ranks through NCCL"));
  EXPECT_TRUE(Agree(TakeWeights(), alone, 1e-4));
  EXPECT_TRUE(
      Agree(Figures("Test net output #0: loss = ", joint_log), Figures("Test net output #0: loss = ", log), 1e-4));
}

}  // namespace
}  // namespace framework::test
