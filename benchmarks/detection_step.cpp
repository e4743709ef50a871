// Times a net of one DetectionOutput layer, from inputs on the device to rows on the host. Prints one line of JSON.
// compare_detection.py writes the net and its inputs.
#include <gflags/gflags.h>
#include <glog/logging.h>

#include <algorithm>
#include <chrono>
#include <exception>
#include <iostream>
#include <vector>

#include "framework/families/detection/detection.hpp"
#include "framework/io/hdf5.hpp"
#include "framework/net.hpp"

DEFINE_string(model, "", "A net whose output is `detections`");
DEFINE_string(inputs, "", "An HDF5 file with a dataset for each of its inputs");
DEFINE_bool(cpu, false, "Use the CPU instead of GPU 0");
DEFINE_int32(steps, 200, "The number of passes to time. The same number runs first, to warm up");

namespace framework {
namespace {

void Run() {
  if (!FLAGS_cpu) UseGpu(0);
  Net net(FLAGS_model, {.plan = {.forward_only = true}});
  const hdf5::File inputs(FLAGS_inputs);
  for (const int id : net.input_ids()) inputs.Open(net.blob_names()[id]).Read(net.blobs()[id]->mutable_values());

  const int steps = std::max(FLAGS_steps, 1);
  std::vector<detection::Detection> detections;
  std::vector<double> times;
  for (int step = -steps; step < steps; ++step) {
    const auto start = std::chrono::steady_clock::now();
    net.Forward();
    detections = detection::ReadDetections(net.blob("detections"));
    const std::chrono::duration<double, std::milli> time = std::chrono::steady_clock::now() - start;
    if (step >= 0) times.push_back(time.count());
  }
  std::ranges::sort(times);
  double scores = 0;
  for (const detection::Detection& detection : detections) scores += detection.score;
  std::cout << R"({"ms": )" << times[times.size() / 2] << R"(, "detections": )" << detections.size()
            << R"(, "scores": )" << scores << "}\n";
}

}  // namespace
}  // namespace framework

int main(int argc, char** argv) {
  gflags::ParseCommandLineFlags(&argc, &argv, true);
  google::InitGoogleLogging(argv[0]);
  FLAGS_minloglevel = google::GLOG_WARNING;
  FLAGS_logtostderr = true;
  try {
    framework::Run();
  } catch (const std::exception& error) {
    std::cerr << "Error: " << error.what() << '\n';
    return 1;
  }
}
