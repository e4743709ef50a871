#include "framework/gpu/graph.hpp"

#include <exception>
#include <map>
#include <memory>
#include <vector>

#include "framework/device.hpp"
#include "framework/gpu/cuda.hpp"

namespace framework::gpu {
namespace {

// A capture has to be brought to an orderly end, whatever happens in it.
std::exception_ptr FailureOf(const std::function<void()>& work) {
  try {
    work();
  } catch (...) {
    return std::current_exception();
  }
  return nullptr;
}

using Executable = Owned<cudaGraphExec_t, cudaGraphExecDestroy>;

void Follow(cudaStream_t follower, cudaStream_t leader, const Event& event) {
  Check(cudaEventRecord(event.get(), leader), "branching a graph");
  Check(cudaStreamWaitEvent(follower, event.get()), "branching a graph");
}

// A capture has its own stream and is local to this thread, so that prefetchers and other nets go on working.
class Capture {
 public:
  explicit Capture(std::size_t branches = 0) {
    for (std::size_t i = 0; i < branches; ++i) branches_.push_back(CreateSideStream());
    Check(cudaStreamBeginCapture(trunk(), cudaStreamCaptureModeThreadLocal), "capturing a graph");
    for (const OwnedStream& branch : branches_) Follow(branch.get(), trunk(), event_);
  }

  cudaStream_t trunk() const { return trunk_.get(); }
  cudaStream_t NextBranch() { return branches_[jobs_++ % branches_.size()].get(); }

  // Ends the capture, even one that has failed.
  void End() noexcept {
    for (const OwnedStream& branch : branches_) {
      cudaEventRecord(event_.get(), branch.get());
      cudaStreamWaitEvent(trunk(), event_.get());
    }
    cudaGraph_t handle = nullptr;
    status_ = cudaStreamEndCapture(trunk(), &handle);
    graph_.reset(handle);
    cudaGetLastError();
  }

  // Adds the graph's number of nodes to `nodes`.
  Executable Instantiate(std::size_t& nodes) const {
    Check(status_, "capturing a graph");
    std::size_t count = 0;
    Check(cudaGraphGetNodes(graph_.get(), nullptr, &count), "capturing a graph");
    nodes += count;
    cudaGraphExec_t executable = nullptr;
    Check(cudaGraphInstantiateWithFlags(&executable, graph_.get(), 0), "preparing a graph");
    return Executable(executable);
  }

 private:
  OwnedStream trunk_ = CreateSideStream();
  std::vector<OwnedStream> branches_;
  Event event_ = CreateEvent();
  std::size_t jobs_ = 0;
  Owned<cudaGraph_t, cudaGraphDestroy> graph_;
  cudaError_t status_ = cudaSuccess;
};

thread_local std::unique_ptr<Capture> beforehand;

}  // namespace

struct CapturedGraph::State {
  std::vector<Executable> executables;  // They are replayed in this order.
  std::size_t nodes = 0;
};

CapturedGraph::CapturedGraph(const std::function<void()>& work) : state_(std::make_unique<State>()) {
  Capture capture;
  RedirectStream(capture.trunk());
  const std::exception_ptr failure = FailureOf(work);
  RedirectStream(nullptr);
  const std::unique_ptr<Capture> first = std::move(beforehand);
  if (first) first->End();
  capture.End();
  if (failure) std::rethrow_exception(failure);
  if (first) state_->executables.push_back(first->Instantiate(state_->nodes));
  state_->executables.push_back(capture.Instantiate(state_->nodes));
}

CapturedGraph::~CapturedGraph() = default;

void CapturedGraph::Replay() const {
  for (const Executable& graph : state_->executables)
    Check(cudaGraphLaunch(graph.get(), Stream()), "replaying a graph");
}

int CapturedGraph::launches() const { return static_cast<int>(state_->nodes); }

void CaptureBranches(const std::function<void()>& first, const std::function<void()>& second) {
  struct Branch {
    OwnedStream stream = CreateSideStream();
    Event event = CreateEvent();
  };
  thread_local std::map<int, Branch> branches;
  const Branch& branch = branches[CurrentGpu()];
  cudaStream_t trunk = Stream();
  Follow(branch.stream.get(), trunk, branch.event);
  const std::exception_ptr failure = FailureOf([&] {
    first();
    RedirectStream(branch.stream.get());
    second();
  });
  RedirectStream(trunk);
  Follow(trunk, branch.stream.get(), branch.event);
  if (failure) std::rethrow_exception(failure);
}

void CaptureBeforehand(const std::function<void()>& work) {
  constexpr std::size_t kBranches = 8;
  if (!beforehand) beforehand = std::make_unique<Capture>(kBranches);
  cudaStream_t stream = Stream();
  RedirectStream(beforehand->NextBranch());
  const std::exception_ptr failure = FailureOf(work);
  RedirectStream(stream);
  if (failure) std::rethrow_exception(failure);
}

float Milliseconds(const std::function<void()>& work) {
  const Event start = CreateEvent(cudaEventDefault);
  const Event stop = CreateEvent(cudaEventDefault);
  Check(cudaEventRecord(start.get(), Stream()), "starting a timer");
  work();
  Check(cudaEventRecord(stop.get(), Stream()), "stopping a timer");
  Check(cudaEventSynchronize(stop.get()), "waiting for its work");
  float milliseconds = 0;
  Check(cudaEventElapsedTime(&milliseconds, start.get(), stop.get()), "reading a timer");
  return milliseconds;
}

}  // namespace framework::gpu
