// The device, the seed and the clock, and the report of an error that a program does not catch.
#include "caffe/common.hpp"

#include <atomic>
#include <cstdlib>
#include <exception>
#include <iostream>

#include "caffe/util/benchmark.hpp"
#include "framework/device.hpp"
#include "framework/error.hpp"
#include "framework/parallel/job.hpp"

namespace caffe {
namespace {

std::atomic<int> chosen_gpu = 0;

// A program for Caffe expects no exceptions. So one of ours that reaches the top ends it as an error ends a tool.
void ReportUncaughtError();
const std::terminate_handler kEarlierHandler = std::set_terminate(ReportUncaughtError);

void ReportUncaughtError() {
  try {
    if (const std::exception_ptr uncaught = std::current_exception()) std::rethrow_exception(uncaught);
  } catch (const framework::Error& error) {
    std::cout.flush();
    std::cerr << "Error: " << error.what() << '\n';
    std::fflush(nullptr);
    std::_Exit(1);
  } catch (...) {
    kEarlierHandler();
  }
  kEarlierHandler();
}

}  // namespace

void detail::Fail(const std::string& message) { throw framework::Error(message); }

void GlobalInit(int* argc, char*** argv) {
  gflags::ParseCommandLineFlags(argc, argv, true);
  google::InitGoogleLogging((*argv)[0]);
}

Caffe::Brew Caffe::mode() { return framework::CurrentDevice() == framework::Device::kGpu ? GPU : CPU; }
void Caffe::set_mode(Brew mode) { mode == GPU ? framework::UseGpu(chosen_gpu) : framework::UseCpu(); }

void Caffe::SetDevice(int device_id) {
  if (const std::string problem = framework::WhyGpuUnusable(device_id); !problem.empty()) {
    throw framework::Error(framework::Text("GPU ", device_id, " cannot be used: ", problem));
  }
  chosen_gpu = device_id;
  set_mode(mode());
}

bool Caffe::CheckDevice(int device_id) { return framework::WhyGpuUnusable(device_id).empty(); }

int Caffe::FindDevice(int start_id) {
  for (int id = start_id; id < framework::GpuCount(); ++id) {
    if (CheckDevice(id)) return id;
  }
  return -1;
}

void Caffe::DeviceQuery() {
  const framework::GpuInfo gpu = framework::DescribeGpu(chosen_gpu);
  LOG(INFO) << "GPU " << gpu.id << ": " << gpu.name << ", compute capability " << gpu.compute_capability / 10 << '.'
            << gpu.compute_capability % 10 << ", " << gpu.total_memory << " bytes";
}

void Caffe::set_random_seed(unsigned int seed) {
  rng_stream() = RNG(seed);
  framework::SetRandomSeed(seed);
}

Caffe::RNG& Caffe::rng_stream() {
  thread_local RNG stream(std::random_device{}());
  return stream;
}

int Caffe::solver_count() { return framework::CurrentRanks().count; }
int Caffe::solver_rank() { return framework::CurrentRanks().rank; }

std::chrono::steady_clock::time_point Timer::Now() const {
  framework::Synchronize();
  return std::chrono::steady_clock::now();
}

void Timer::Start() {
  if (!std::exchange(is_running_, true)) start_ = Now();
  has_run_ = true;
}

void Timer::Stop() {
  if (std::exchange(is_running_, false)) stop_ = Now();
}

float Timer::Seconds() {
  Stop();
  return std::chrono::duration<float>(stop_ - start_).count();
}

}  // namespace caffe
