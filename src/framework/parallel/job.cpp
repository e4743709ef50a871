#include "framework/parallel/job.hpp"

#include <glog/logging.h>
#include <sched.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdlib>
#include <fstream>
#include <iostream>
#include <set>
#include <utility>

#include "framework/core/threads.hpp"
#include "framework/core/units.hpp"
#include "framework/parallel/mpi.hpp"

namespace framework {
namespace {

// This is long enough for a launcher to end the job first, and for a slow rank to finish.
constexpr std::chrono::seconds kPatience(3);
constexpr std::chrono::minutes kTimeToJoin(5);

// The job is never destroyed: at exit CUDA may be gone, and in a forked child its threads are.
std::shared_ptr<Job>& CurrentJob() {
  static auto& job = *new std::shared_ptr<Job>;
  return job;
}

struct Member {
  std::size_t machine = 0;
  ino_t process_space = 0;  // The PID namespace, since each container numbers its own processes.
  pid_t process = 0;
  cpu_set_t cores{};
};

Member ThisProcess() {
  std::array<char, 256> host{};
  gethostname(host.data(), host.size() - 1);
  std::string boot;
  std::ifstream("/proc/sys/kernel/random/boot_id") >> boot;
  struct stat space{};
  stat("/proc/self/ns/pid", &space);
  Member member{std::hash<std::string>{}(host.data() + boot), space.st_ino, getpid()};
  sched_getaffinity(0, sizeof(member.cores), &member.cores);
  return member;
}

bool ShareCores(const Member& one, const Member& other) {
  cpu_set_t both;
  CPU_AND(&both, &one.cores, &other.cores);
  return CPU_COUNT(&both) > 0;
}

std::unique_ptr<Transport> ConnectInTime(const NcclId& id, Ranks ranks) {
  const Watchdog watchdog(
      [ranks] {
        return Text("rank ", ranks.rank, " has waited ", kTimeToJoin.count(), " minutes for all ", ranks.count,
                    " ranks to join through NCCL; see whether one has failed, or run with NCCL_DEBUG=INFO");
      },
      kTimeToJoin);
  return ConnectThroughNccl(id, ranks);
}

pid_t process_with_mpi = 0;

// MPI_Finalize waits for every rank, so a process that has failed must not call it.
void EndMpi(int status, void* /*unused*/) {
  if (getpid() != process_with_mpi || !MpiIsRunning()) return;
  try {
    if (status == EXIT_SUCCESS && CurrentJob()) CurrentJob()->RunCollective("exit", [] {});
    if (status == EXIT_SUCCESS) return FinishMpi();
  } catch (const Error& error) {
    std::cerr << Text("Error: ", error.what(), '\n');
  }
  AbortMpi(status == EXIT_SUCCESS ? EXIT_FAILURE : status);
}

}  // namespace

std::shared_ptr<Job> Job::Current() { return CurrentJob(); }

void Job::Join(std::unique_ptr<Transport> transport) {
  CHECK(CurrentJob() == nullptr) << "this process is in a job already";
  CurrentJob() = std::make_shared<Job>(std::move(transport));
  SetRanks(CurrentJob()->ranks());
  ShareCoresAmong(CurrentJob()->ranks_on_these_cores_);
}

void Job::JoinThroughMpi() {
  Join(ConnectThroughMpi());
  process_with_mpi = getpid();
  on_exit(EndMpi, nullptr);
}

void Job::JoinThroughNccl(const NcclId& id, Ranks ranks) {
  CheckRanks(ranks);
  if (CurrentDevice() != Device::kGpu) {
    throw Error("NCCL connects GPUs, and this process is on the CPU; choose a GPU first, or use MPI");
  }
  Join(ConnectInTime(id, ranks));
}

void Job::Leave() {
  Job& job = *CurrentJob();
  job.RunCollective("exit", [] {});
  job.watchdog_.reset();
  if (job.nccl_) job.nccl_->Close();
  job.transport_->Close();
  CurrentJob().reset();
  SetRanks({});
  ShareCoresAmong(1);
}

Job::Job(std::unique_ptr<Transport> transport)
    : transport_(std::move(transport)), ranks_(transport_->ranks()), watched_(transport_.get()) {
  const Member self = ThisProcess();
  const std::vector<Member> members = Gather(self);
  for (int rank = 0; rank < ranks_.count; ++rank) {
    const Member& member = members[rank];
    if (member.machine != self.machine) continue;
    if (rank < ranks_.rank) ++rank_on_machine_;
    if (rank == ranks_.rank || ShareCores(self, member)) ++ranks_on_these_cores_;
    if (member.process_space == self.process_space && ProcessIsAlive(member.process))
      neighbours_[rank] = member.process;
  }
  if (ranks_.count > 1) watchdog_.emplace([this] { return Failure(); }, kPatience);
}

void Job::RunCollective(const std::string& activity, const std::function<void()>& work) {
  if (failed_) throw Error("the ranks are out of step after an earlier error; start the job again, from a snapshot");
  ++activities_;
  try {
    Rendezvous(activity);
    work();
    Rendezvous("be done with that");  // This ensures that no rank exits while others wait for it.
  } catch (...) {
    failed_ = ranks_.count > 1;
    throw;
  }
  --activities_;
}

void Job::Rendezvous(const std::string& activity) {
  std::array<char, 64> mine{};
  activity.copy(mine.data(), mine.size() - 1);
  const auto all = Gather(mine);
  const auto other = std::ranges::find_if(all, [&](const auto& answer) { return answer != all.front(); });
  if (other == all.end()) return;
  throw Error(Text("rank 0 is about to ", all.front().data(), ", but rank ", other - all.begin(), " is about to ",
                   other->data(), "; every rank has to train in the same way"));
}

Transport& Job::SelectTransport() {
  if (CurrentDevice() == Device::kCpu) {
    if (transport_->runs_on_gpu()) throw Error("these ranks have joined through NCCL, so they cannot train on the CPU");
    return *transport_;
  }
  if (!transport_->runs_on_gpu() && !std::exchange(has_tried_nccl_, true) && CanUseNccl()) {
    nccl_ = ConnectInTime(FromFirstRank(ranks_.rank == 0 ? NewNcclId() : NcclId{}), ranks_);
    watched_ = nccl_.get();
  }
  return nccl_ ? *nccl_ : *transport_;
}

bool Job::CanUseNccl() {
  constexpr char kSlowWay[] = "Gradients go through the host and MPI, which is slow, because ";
  const std::vector<GpuUuid> gpus = Gather(UuidOfCurrentGpu());
  const std::set<GpuUuid> distinct(gpus.begin(), gpus.end());
  if (distinct.size() < gpus.size() && !distinct.contains(GpuUuid{})) {
    LOG_IF(WARNING, IsFirstRank()) << kSlowWay << gpus.size() << " ranks share " << Plural(std::ssize(distinct), "GPU");
    return false;
  }
  const std::string why = WhyNoNccl();
  const std::vector<int> lacking = Gather(why.empty() ? 0 : 1);
  const auto first = std::ranges::find(lacking, 1);
  LOG_IF(WARNING, IsFirstRank() && first != lacking.end())
      << kSlowWay << (why.empty() ? Text("rank ", first - lacking.begin(), " has no NCCL") : why);
  return first == lacking.end();
}

std::vector<std::vector<float>> Job::GatherLists(std::vector<float> mine) {
  const std::vector<std::size_t> sizes = Gather(mine.size());
  mine.resize(std::max<std::size_t>(std::ranges::max(sizes), 1));
  std::vector<float> all(mine.size() * sizes.size());
  transport_->AllGather(std::as_bytes(std::span(mine)), std::as_writable_bytes(std::span(all)));
  std::vector<std::vector<float>> lists;
  lists.reserve(sizes.size());
  for (const std::size_t size : sizes) {
    const float* list = &all[lists.size() * mine.size()];
    lists.emplace_back(list, list + size);
  }
  return lists;
}

std::string Job::Failure() const {
  if (activities_ == 0) return "";
  for (const auto& [rank, process] : neighbours_) {
    if (!ProcessIsAlive(process)) return Text("rank ", rank, " has ended, so rank ", ranks_.rank, " cannot go on");
  }
  return watched_.load()->Failure();
}

}  // namespace framework
