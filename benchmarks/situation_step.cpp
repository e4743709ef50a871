// Times the steps of a net on inputs from files, for compare_situation.py. Prints one line of JSON.
#include <gflags/gflags.h>
#include <glog/logging.h>

#include <algorithm>
#include <chrono>
#include <cstring>
#include <exception>
#include <filesystem>
#include <iomanip>
#include <iostream>
#include <string>

#include "framework/gpu/graph.hpp"
#include "framework/io/files.hpp"
#include "framework/net/internals.hpp"
#include "framework/solver.hpp"

DEFINE_string(solver, "", "A solver whose net has Input layers. Beside it, NAME.f32 holds the values of each input");
DEFINE_bool(keep_all_blobs, false, "Keep every blob readable, as Python does");
DEFINE_bool(cpu, false, "Use the CPU");
DEFINE_int32(steps, 20, "Steps in each of five windows");

namespace framework {
namespace {

void ReadInputs(const Net& net, const std::filesystem::path& folder) {
  for (const int id : net.input_ids()) {
    const std::filesystem::path file = folder / (net.blob_names()[id] + ".f32");
    const std::string bytes = ReadFile(file);
    const std::span<float> values = net.blobs()[id]->mutable_values();
    if (bytes.size() != values.size_bytes()) throw Error(Text(file, " has to hold ", values.size(), " floats"));
    std::memcpy(values.data(), bytes.data(), bytes.size());
  }
}

void Run() {
  if (FLAGS_steps < 1) throw Error("--steps takes 1 or more");
  if (!FLAGS_cpu) UseGpu(0);
  Solver solver(FLAGS_solver, {.keep_all_blobs = FLAGS_keep_all_blobs});
  Net& net = *solver.net();
  ReadInputs(net, std::filesystem::path(FLAGS_solver).parent_path());
  const float first_loss = net.Forward();

  // A net with nothing to learn is timed without the solver, by its forward and backward passes alone.
  const bool learns = std::ranges::any_of(net.layers(), [](const auto& layer) { return !layer->blobs().empty(); });
  const auto passes = [&] { ExecutorOf(net).Train({.forward = true, .backward = true}); };
  int launches = 0;
  if constexpr (kWithCuda) {
    if (!learns && !FLAGS_cpu) {
      passes();  // The first run allocates memory, which is not allowed during a capture.
      launches = gpu::CapturedGraph(passes).launches();
    }
  }
  const auto step_milliseconds = [&] {
    const auto start = std::chrono::steady_clock::now();
    if (learns) solver.Step(FLAGS_steps);
    for (int i = 0; !learns && i < FLAGS_steps; ++i) passes();
    Synchronize();
    return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count() / FLAGS_steps;
  };
  step_milliseconds();
  std::string times;
  for (int window = 0; window < 5; ++window) times += Text(window > 0 ? ", " : "", step_milliseconds());
  std::cout << R"({"step_ms": [)" << times << R"(], "launches": )" << launches << R"(, "loss": )"
            << std::setprecision(9) << first_loss << "}\n";
}

}  // namespace
}  // namespace framework

int main(int argc, char** argv) {
  FLAGS_logtostderr = true;
  gflags::SetUsageMessage("times the steps of a solver for compare_situation.py, and prints JSON");
  gflags::ParseCommandLineFlags(&argc, &argv, true);
  google::InitGoogleLogging(argv[0]);
  try {
    framework::Run();
    return 0;
  } catch (const std::exception& error) {
    std::cerr << "error: " << error.what() << '\n';
    return 1;
  }
}
