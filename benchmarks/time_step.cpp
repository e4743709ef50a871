// Times whole steps of a net: training with its update, or inference. Prints one line of JSON.
#include <gflags/gflags.h>
#include <glog/logging.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <exception>
#include <iostream>
#include <memory>
#include <random>
#include <string>
#include <vector>

#include "framework/net/inspect/gpu_need.hpp"
#include "framework/net/internals.hpp"
#include "framework/parallel/job.hpp"
#include "framework/solver.hpp"

DEFINE_string(model, "models/resnet50/train.prototxt",
              "A net with the inputs `data` and `label`, and a SoftmaxWithLoss");
DEFINE_int32(batch, 256, "Images in a step");
DEFINE_int32(channels, 3, "An image's number of channels");
DEFINE_int32(side, 224, "An image's height and width");
DEFINE_int32(classes, 1000, "The range of the labels");
DEFINE_string(lmdb, "", "Take random crops from this database, in place of noise that stays on the device");
DEFINE_bool(inference, false, "Time forward passes up to the scores, waiting for each");
DEFINE_string(weights, "", "With --inference: the model is a deploy net with the input `data`, and has these weights");
DEFINE_string(precision, "bf16", "fp32, tf32, bf16 or fp16");
DEFINE_int32(gpu, 0, "The GPU to use");
DEFINE_bool(cpu, false, "Use the CPU instead");
DEFINE_bool(nccl, false, "All-reduce the gradients through NCCL, as the only rank of a job");
DEFINE_int32(warm_up, 10, "Steps before the first window");
DEFINE_int32(windows, 5, "Windows to time");
DEFINE_int32(steps, 20, "Steps in a window");

namespace framework {
namespace {

using Clock = std::chrono::steady_clock;

double SecondsSince(Clock::time_point start) { return std::chrono::duration<double>(Clock::now() - start).count(); }

void MakeInput(caffe::LayerParameter& layer) {
  layer.set_name("input");
  layer.add_top("data");
  layer.add_top("label");
  if (FLAGS_lmdb.empty()) {
    layer.set_type("Input");
    caffe::BlobShape& shape = *layer.mutable_input_param()->add_shape();
    for (const int size : {FLAGS_batch, FLAGS_channels, FLAGS_side, FLAGS_side}) shape.add_dim(size);
    layer.mutable_input_param()->add_shape()->add_dim(FLAGS_batch);
    return;
  }
  layer.set_type("Data");
  layer.mutable_data_param()->set_source(FLAGS_lmdb);
  layer.mutable_data_param()->set_batch_size(FLAGS_batch);
  caffe::TransformationParameter& transform = *layer.mutable_transform_param();
  transform.set_crop_size(FLAGS_side);
  transform.set_mirror(true);
  transform.add_mean_value(128);
  transform.set_scale(1.F / 64);
}

// Returns the model with its data layers replaced by the benchmark's input, and only the layers that a step needs.
NetDefinition ReadModel() {
  const NetDefinition file = ReadNet(FLAGS_model);
  NetDefinition net;
  MakeInput(*net.param.add_layer());
  for (const caffe::LayerParameter& layer : file.param.layer()) {
    const bool is_needed = layer.type() == "SoftmaxWithLoss" ? !FLAGS_inference : layer.type() != "Accuracy";
    if (is_needed && layer.bottom_size() > 0) *net.param.add_layer() = layer;
  }
  return net;
}

SolverDefinition MakeSolver() {
  SolverDefinition solver;
  *solver.param.mutable_net_param() = ReadModel().param;
  solver.param.set_random_seed(1);
  solver.param.set_lr_policy("fixed");
  solver.param.set_base_lr(0.0001F);  // The learning rate does not affect the time. A low one keeps the loss finite.
  solver.param.set_momentum(0.9F);
  solver.param.set_weight_decay(0.0001F);
  return solver;
}

void FillInputs(const Net& net) {
  std::mt19937 generator(1);
  std::normal_distribution<float> pixel;
  std::uniform_int_distribution<int> label(0, FLAGS_classes - 1);
  std::ranges::generate(net.blob("data").mutable_values(), [&] { return pixel(generator); });
  if (!FLAGS_weights.empty()) return;
  std::ranges::generate(net.blob("label").mutable_values(), [&] { return static_cast<float>(label(generator)); });
}

// Gives each BatchNorm a stored mean of 0 and variance of 1, as in PyTorch. Caffe's initial zeros would overflow.
void FillStatistics(const Net& net) {
  for (const auto& layer : net.layers()) {
    if (layer->type() != "BatchNorm") continue;
    for (const int index : {1, 2}) std::ranges::fill(layer->blobs()[index]->mutable_values(), 1.F);
  }
}

std::int64_t CountLearnedParameters(const Net& net) {
  std::int64_t count = 0;
  for (const auto& layer : net.layers()) {
    if (layer->type() == "BatchNorm") continue;
    for (const auto& blob : layer->blobs()) count += blob->count();
  }
  return count;
}

// Returns the GPU memory that `caffe check` would estimate for this net.
std::size_t EstimateGpuMemory(const Net& net) {
  MemoryNeed need = NeedOnGpu(net, !FLAGS_inference);
  if (need.backward) need.others = need.parameters / 2;
  return need.least() + need.workspace();
}

void Run() {
  if (std::min({FLAGS_batch, FLAGS_classes, FLAGS_warm_up, FLAGS_windows, FLAGS_steps}) < 1) {
    throw Error("--batch, --classes, --warm_up, --windows and --steps each take 1 or more");
  }
  const Precision precision = ParsePrecision(FLAGS_precision);
  const Clock::time_point start = Clock::now();
  if (!FLAGS_cpu) UseGpu(FLAGS_gpu);
  if (FLAGS_nccl) Job::JoinThroughNccl(NewNcclId(), {});
  std::unique_ptr<Solver> solver;
  std::shared_ptr<Net> net;
  if (FLAGS_inference) {
    const PlanOptions plan{.precision = precision, .keep = std::vector<std::string>{}, .forward_only = true};
    net = std::make_shared<Net>(FLAGS_weights.empty() ? ReadModel() : ReadNet(FLAGS_model),
                                NetOptions{.phase = caffe::TEST, .plan = plan, .seed = 1});
    FillStatistics(*net);
    if (!FLAGS_weights.empty()) net->LoadWeights(FLAGS_weights);
  } else {
    solver = std::make_unique<Solver>(MakeSolver(), SolverOptions{.precision = precision, .keep_all_blobs = false});
    net = solver->net();
  }
  const double set_up_seconds = SecondsSince(start);
  if (FLAGS_lmdb.empty()) FillInputs(*net);

  const auto time_steps = [&](int steps) {
    const Clock::time_point begin = Clock::now();
    if (solver) solver->Step(steps);
    for (int i = 0; !solver && i < steps; ++i) net->Forward();
    Synchronize();
    return SecondsSince(begin);
  };
  const double first_step_seconds = set_up_seconds + time_steps(1);
  const double warm_seconds = first_step_seconds + time_steps(FLAGS_warm_up);
  std::string times;
  for (int window = 0; window < FLAGS_windows; ++window) {
    times += Text(window > 0 ? ", " : "", 1000 * time_steps(FLAGS_steps) / FLAGS_steps);
  }
  const std::int64_t graphs = ExecutorOf(*net).graphs_replayed();
  const std::size_t estimate = FLAGS_cpu ? 0 : EstimateGpuMemory(*net);
  std::cout << R"({"step_ms": [)" << times << R"(], "first_step_s": )" << first_step_seconds << R"(, "warm_s": )"
            << warm_seconds << R"(, "peak_bytes": )" << PeakGpuMemory() << R"(, "estimated_bytes": )" << estimate
            << R"(, "parameters": )" << CountLearnedParameters(*net) << R"(, "graphs_replayed": )" << graphs << "}\n";
}

}  // namespace
}  // namespace framework

int main(int argc, char** argv) {
  FLAGS_logtostderr = true;
  gflags::SetUsageMessage("times a step of training or inference, and prints JSON");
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
