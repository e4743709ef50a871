#include "framework/gpu/graph.hpp"

#include <exception>
#include <map>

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

}  // namespace

struct CapturedGraph::State {
  Owned<cudaGraphExec_t, cudaGraphExecDestroy> executable;
  std::size_t nodes = 0;
};

CapturedGraph::CapturedGraph(const std::function<void()>& work) : state_(std::make_unique<State>()) {
  // The capture has its own stream and is local to this thread, so that prefetchers and other nets go on working.
  const OwnedStream stream = CreateSideStream();
  Check(cudaStreamBeginCapture(stream.get(), cudaStreamCaptureModeThreadLocal), "capturing a graph");
  RedirectStream(stream.get());
  const std::exception_ptr failure = FailureOf(work);
  RedirectStream(nullptr);
  cudaGraph_t handle = nullptr;
  const cudaError_t status = cudaStreamEndCapture(stream.get(), &handle);
  const Owned<cudaGraph_t, cudaGraphDestroy> graph(handle);
  if (failure) {
    cudaGetLastError();
    std::rethrow_exception(failure);
  }
  Check(status, "capturing a graph");
  Check(cudaGraphGetNodes(graph.get(), nullptr, &state_->nodes), "capturing a graph");

  cudaGraphExec_t executable = nullptr;
  Check(cudaGraphInstantiateWithFlags(&executable, graph.get(), 0), "preparing a graph");
  state_->executable.reset(executable);
}

CapturedGraph::~CapturedGraph() = default;

void CapturedGraph::Replay() const { Check(cudaGraphLaunch(state_->executable.get(), Stream()), "replaying a graph"); }

int CapturedGraph::launches() const { return static_cast<int>(state_->nodes); }

void CaptureBranches(const std::function<void()>& first, const std::function<void()>& second) {
  struct Branch {
    OwnedStream stream = CreateSideStream();
    Event event = CreateEvent();
  };
  thread_local std::map<int, Branch> branches;
  const Branch& branch = branches[CurrentGpu()];
  const auto follow = [&](cudaStream_t follower, cudaStream_t leader) {
    Check(cudaEventRecord(branch.event.get(), leader), "branching a graph");
    Check(cudaStreamWaitEvent(follower, branch.event.get()), "branching a graph");
  };

  cudaStream_t trunk = Stream();
  follow(branch.stream.get(), trunk);
  const std::exception_ptr failure = FailureOf([&] {
    first();
    RedirectStream(branch.stream.get());
    second();
  });
  RedirectStream(trunk);
  follow(trunk, branch.stream.get());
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
