// Times whole training steps, update included, on random inputs that stay on the device. Prints one line of JSON.
#include <gflags/gflags.h>
#include <glog/logging.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <exception>
#include <iostream>
#include <random>
#include <string>
#include <utility>

#include "framework/solver.hpp"

DEFINE_string(solver, "models/resnet50/solver.prototxt", "A solver whose net has Input layers and a SoftmaxWithLoss");
DEFINE_int32(batch, 256, "Items in a step");
DEFINE_string(precision, "bf16", "fp32, tf32 or bf16");
DEFINE_int32(gpu, 0, "The GPU to use");
DEFINE_bool(cpu, false, "Use the CPU instead");
DEFINE_int32(warm_up, 10, "Steps before the first window");
DEFINE_int32(windows, 5, "Windows to time");
DEFINE_int32(steps, 20, "Steps in a window");

namespace framework {
namespace {

using Clock = std::chrono::steady_clock;

double SecondsSince(Clock::time_point start) { return std::chrono::duration<double>(Clock::now() - start).count(); }

// The solver with its net resized to the batch, and with nothing to do but step.
SolverDefinition ReadBenchmark(const std::string& file, std::int64_t batch) {
  SolverDefinition solver = ReadSolver(file);
  caffe::SolverParameter& param = solver.param;
  if (!param.has_net()) throw Error(solver.origin, "the solver has no `net` field; name the net to time there");
  NetDefinition net = ReadNet(param.net());
  bool has_input = false;
  for (caffe::LayerParameter& layer : *net.param.mutable_layer()) {
    if (layer.type() != "Input") continue;
    has_input = true;
    for (caffe::BlobShape& shape : *layer.mutable_input_param()->mutable_shape()) {
      if (shape.dim_size() > 0) shape.set_dim(0, batch);
    }
  }
  if (!has_input) throw Error(net.origin, "the net has no Input layer; put one in the place of its data layers");

  param.clear_net();
  *param.mutable_net_param() = std::move(net.param);
  solver.origin.SetEntries("net_param", {net.origin});
  param.clear_display();
  param.clear_snapshot();
  param.clear_test_interval();
  param.clear_test_iter();
  param.set_random_seed(1);
  param.set_base_lr(0.001F);  // The rate has no bearing on the time, and a low one keeps the loss on noise finite.
  return solver;
}

std::int64_t CountClasses(const Net& net) {
  for (int index = 0; index < std::ssize(net.layers()); ++index) {
    const Layer& layer = *net.layers()[index];
    if (layer.type() != "SoftmaxWithLoss") continue;
    return net.blobs()[net.bottom_ids(index).front()]->shape(layer.param().softmax_param().axis());
  }
  throw Error("the net has no SoftmaxWithLoss layer, so its labels have no range; add one");
}

// An input with one value for each item holds labels.
void FillInputs(const Net& net) {
  std::mt19937 generator(1);
  std::normal_distribution<float> pixel;
  std::uniform_int_distribution<std::int64_t> label(0, CountClasses(net) - 1);
  for (const int id : net.input_ids()) {
    Blob& blob = *net.blobs()[id];
    const bool labels = blob.count() == blob.num();
    std::ranges::generate(blob.mutable_values(),
                          [&] { return labels ? static_cast<float>(label(generator)) : pixel(generator); });
  }
}

double TimeSteps(Solver& solver, int steps) {
  const Clock::time_point start = Clock::now();
  solver.Step(steps);
  Synchronize();
  return SecondsSince(start);
}

void Run() {
  if (std::min({FLAGS_batch, FLAGS_warm_up, FLAGS_windows, FLAGS_steps}) < 1) {
    throw Error("--batch, --warm_up, --windows and --steps each take 1 or more");
  }
  const Precision precision = ParsePrecision(FLAGS_precision);
  const Clock::time_point start = Clock::now();
  if (!FLAGS_cpu) UseGpu(FLAGS_gpu);
  Solver solver(ReadBenchmark(FLAGS_solver, FLAGS_batch), {.precision = precision, .keep_all_blobs = false});
  const double set_up_seconds = SecondsSince(start);
  FillInputs(*solver.net());
  const double first_step_seconds = set_up_seconds + TimeSteps(solver, 1);
  TimeSteps(solver, FLAGS_warm_up);

  std::string times;
  for (int window = 0; window < FLAGS_windows; ++window) {
    times += Text(window > 0 ? ", " : "", 1000 * TimeSteps(solver, FLAGS_steps) / FLAGS_steps);
  }
  std::cout << R"({"step_ms": [)" << times << R"(], "first_step_s": )" << first_step_seconds << R"(, "peak_bytes": )"
            << PeakGpuMemory() << R"(, "loss": )" << solver.smoothed_loss() << "}\n";
}

}  // namespace
}  // namespace framework

int main(int argc, char** argv) {
  FLAGS_logtostderr = true;
  gflags::SetUsageMessage("times the training step of a solver, and prints JSON");
  gflags::ParseCommandLineFlags(&argc, &argv, true);
  google::InitGoogleLogging(argv[0]);
  try {
    if (argc > 1) throw framework::Error(framework::Text("unexpected argument \"", argv[1], "\"; see --helpshort"));
    framework::Run();
  } catch (const std::exception& error) {
    std::cerr << "error: " << error.what() << '\n';
    return 1;
  }
  return 0;
}
