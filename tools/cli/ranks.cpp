#include "tools/cli/ranks.hpp"

#include <gflags/gflags.h>
#include <glog/logging.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <cstdlib>
#include <exception>
#include <fstream>
#include <optional>
#include <sstream>
#include <string>
#include <thread>
#include <vector>

#include "framework/parallel/job.hpp"
#include "framework/parallel/launcher.hpp"
#include "framework/parallel/mpi.hpp"
#include "tools/cli/device_choice.hpp"

DECLARE_string(gpu);
DECLARE_bool(cpu);

namespace framework::tools {
namespace {

// The launcher passes this to each rank that it starts, as a list of numbers in an environment variable.
struct Assignment {
  static constexpr char kVariable[] = "DEMITASSE_ASSIGNMENT";

  pid_t launcher = 0;
  int rank = 0;
  NcclId id{};

  std::string ToVariable() const {
    std::string text = Text(kVariable, '=', launcher, ' ', rank);
    for (const std::byte byte : id) text += Text(' ', std::to_integer<int>(byte));
    return text;
  }

  static std::optional<Assignment> FromEnvironment() {
    const char* text = std::getenv(kVariable);
    if (text == nullptr) return std::nullopt;
    std::istringstream numbers(text);
    unsetenv(kVariable);
    Assignment assignment;
    numbers >> assignment.launcher >> assignment.rank;
    for (std::byte& byte : assignment.id) {
      int number = 0;
      numbers >> number;
      byte = static_cast<std::byte>(number);
    }
    if (!numbers) throw Error(Text(kVariable, " is for the ranks that this program starts; unset it"));
    return assignment;
  }
};

// Reads the command line from /proc, which also works under `python -m caffe`.
std::vector<std::string> OwnCommandLine() {
  std::vector<std::string> words;
  std::ifstream file("/proc/self/cmdline");
  for (std::string word; std::getline(file, word, '\0');) words.push_back(word);
  return words;
}

void StartRanks(const std::vector<int>& gpus) {
  for (const int gpu : gpus) {
    if (gpu < GpuCount()) continue;
    throw Error(Text("--gpu ", FLAGS_gpu, " asks for GPU ", gpu, ", which cannot be used: ", WhyGpuUnusable(gpu),
                     "; to run on the CPU instead, use --cpu"));
  }
  if (const std::string why = WhyNoNccl(); !why.empty()) throw Error("several GPUs cannot work together: " + why);
  setenv("NCCL_SOCKET_IFNAME", "lo", /*replace=*/0);  // All ranks are local, so listen only on loopback.
  const NcclId id = NewNcclId();
  std::vector<std::vector<std::string>> environments;
  for (int rank = 0; rank < std::ssize(gpus); ++rank) {
    environments.push_back({Assignment{getpid(), rank, id}.ToVariable()});
    // NCCL lets two ranks share a GPU only if it takes them for two machines.
    if (std::ranges::count(gpus, gpus[rank]) > 1) environments.back().push_back(Text("NCCL_HOSTID=rank-", rank));
  }
  RunRanks("/proc/self/exe", OwnCommandLine(), environments);
}

void JoinAsAssigned(const Assignment& assignment) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != assignment.launcher) throw Error("the process that started this rank has ended");
  const std::vector<int> gpus = GpusFromFlag();
  const Ranks ranks{assignment.rank, static_cast<int>(gpus.size())};
  CheckRanks(ranks);
  SetRanks(ranks);
  UseGpu(gpus[ranks.rank]);
  Job::JoinThroughNccl(assignment.id, ranks);
}

// The first rank to exit ends the job, so the ranks delay their exits to get the right error printed, and only once.
// Rank 0 goes first, then any other rank that has an error of its own, and last the ranks that only heard of one.
[[noreturn]] void FailInTurn(const std::exception& error) {
  const bool failed_elsewhere = dynamic_cast<const AnotherRankFailed*>(&error) != nullptr;
  std::this_thread::sleep_for(std::chrono::seconds(failed_elsewhere ? 20 : IsFirstRank() ? 0 : 2));
  if (IsFirstRank() || dynamic_cast<const Error*>(&error) == nullptr) throw;
  throw Error(Text("rank ", CurrentRanks().rank, ": ", error.what()));
}

}  // namespace

void RunOnRanks(const std::function<void()>& work) {
  const std::optional<Assignment> assignment = Assignment::FromEnvironment();
  if (!assignment && !StartedByMpi()) {
    const char* tasks = std::getenv("SLURM_STEP_NUM_TASKS");
    if (tasks != nullptr && std::string_view(tasks) != "1") {
      throw Error(Text("each of srun's ", tasks, " tasks would train by itself; join them with srun --mpi=pmix, or ",
                       "unset SLURM_STEP_NUM_TASKS if they are meant to be separate runs"));
    }
    const std::vector<int> gpus = GpusFromFlag();
    return gpus.size() > 1 && !FLAGS_cpu ? StartRanks(gpus) : work();
  }
  try {
    assignment ? JoinAsAssigned(*assignment) : Job::JoinThroughMpi();
    if (!IsFirstRank()) FLAGS_minloglevel = std::max<int>(FLAGS_minloglevel, google::GLOG_ERROR);
    // Agree on the seed now, so that the other ranks need not open their data again with a new one.
    SetRandomSeed(Job::Current()->FromFirstRank(NextRandomSeed()));
    work();
    Job::Leave();
  } catch (const std::exception& error) {
    FailInTurn(error);
  }
}

void ChooseDeviceOfRank(SolverDefinition& solver) {
  if (const std::shared_ptr<Job> job = Job::Current()) {
    const std::vector<int> gpus = GpusFromFlag();
    if (!gpus.empty()) FLAGS_gpu = Text(gpus[job->rank_on_machine() % gpus.size()]);
    if (!FLAGS_cpu) solver.param.set_device_id(job->rank_on_machine() % std::max(GpuCount(), 1));
  }
  ChooseDevice(&solver);
}

}  // namespace framework::tools
