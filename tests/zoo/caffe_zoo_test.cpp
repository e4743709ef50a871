// Runs the nets and solvers in the zoo's caffe folder on small batches of made-up data. The conformance cases check
// what its pretrained nets compute.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <filesystem>
#include <random>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "framework/io/blob_proto.hpp"
#include "framework/io/database/datum.hpp"
#include "framework/io/database/writer.hpp"
#include "framework/solver.hpp"
#include "layer_test/nets.hpp"
#include "tests/support/devices.hpp"
#include "tests/support/files.hpp"
#include "tests/support/tensor.hpp"
#include "tests/support/zoo.hpp"

namespace framework::test {
namespace {

namespace fs = std::filesystem;

constexpr int kBatch = 2;

std::set<fs::path> Prototxts(const fs::path& folder, bool solvers) {
  std::set<fs::path> files;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder)) {
    const fs::path& file = entry.path();
    const bool is_solver = file.stem().string().find("solver") != std::string::npos;
    if (file.extension() == ".prototxt" && is_solver == solvers) files.insert(file);
  }
  return files;
}

bool HasLayer(const caffe::NetParameter& net, const std::string& type) {
  return std::ranges::any_of(net.layer(), [&](const auto& layer) { return layer.type() == type; });
}

void ShrinkBatches(caffe::NetParameter& net) {
  for (caffe::LayerParameter& layer : *net.mutable_layer()) {
    if (layer.has_data_param()) layer.mutable_data_param()->set_batch_size(kBatch);
    if (layer.has_input_param()) layer.mutable_input_param()->mutable_shape(0)->set_dim(0, 1);
  }
}

// A deploy net counts on trained weights and statistics, and would give zeros without them.
void StandInForWeights(caffe::NetParameter& net) {
  caffe::FillerParameter filler;
  filler.set_type("xavier");
  for (caffe::LayerParameter& layer : *net.mutable_layer()) {
    if (layer.has_convolution_param()) *layer.mutable_convolution_param()->mutable_weight_filler() = filler;
    if (layer.has_inner_product_param()) *layer.mutable_inner_product_param()->mutable_weight_filler() = filler;
    if (layer.type() == "BatchNorm") layer.mutable_batch_norm_param()->set_use_global_stats(false);
  }
}

void ExpectFiniteAndNotAllZero(const Tensor& tensor, const char* what) {
  EXPECT_TRUE(std::ranges::all_of(tensor.values, [](float value) { return std::isfinite(value); })) << what;
  EXPECT_TRUE(std::ranges::any_of(tensor.values, [](float value) { return value != 0; })) << what;
}

// Runs a forward and a backward pass, and returns the outputs.
Tensors RunBothWays(NetDefinition definition) {
  ShrinkBatches(definition.param);
  StandInForWeights(definition.param);
  definition.param.set_force_backward(true);
  Net net(std::move(definition), {.phase = caffe::TEST, .plan = Planned(), .seed = 1});
  Blob& input = *net.blobs()[net.input_ids().at(0)];
  SetValues(input, Uniform(input.shape(), 1));
  net.Forward();
  Tensors outputs;
  for (const int id : net.output_ids()) {
    ExpectFiniteAndNotAllZero(outputs[net.blob_names()[id]] = Values(*net.blobs()[id]), "an output");
    SetGradients(*net.blobs()[id], OutputGradient(net, id, 1));
  }
  net.Backward();
  ExpectFiniteAndNotAllZero(Gradients(input), "the input's gradient");
  return outputs;
}

TEST_ON_DEVICES(CaffeZoo, DeployNetsRunForwardAndBackward) {
  const auto zoo = ZooPathOrSkip("caffe");
  if (!zoo) return;
  int count = 0;
  for (const fs::path& file : Prototxts(*zoo, /*solvers=*/false)) {
    SCOPED_TRACE(file);
    const NetDefinition definition = ReadNet(file);
    if (HasLayer(definition.param, "Data")) continue;  // The test of the solvers runs such a net.
    ++count;
    const Tensors outputs = RunBothWays(definition);
    if (CurrentDevice() == Device::kCpu) continue;
    const OnCpu on_cpu;
    EXPECT_TRUE(Agree(outputs, RunBothWays(definition), 5e-3));
  }
  EXPECT_GE(count, 12);
}

void WriteDatabase(const fs::path& path, Backend backend, const ImageForm& form) {
  DatabaseWriter writer(path, backend);
  std::vector<std::uint8_t> pixels(form.count());
  std::minstd_rand random;
  for (int item = 0; item < kBatch; ++item) {
    std::ranges::generate(pixels, [&] { return static_cast<std::uint8_t>(random()); });
    writer.Put(Text(item), SerializeDatum({.form = form, .values = pixels.data(), .planar = true}, item));
  }
  writer.Commit();
}

void WriteMean(const fs::path& file, const ImageForm& form) {
  Blob mean;
  SetValues(mean, Filled({1, form.channels, form.height, form.width}, 128));
  caffe::BlobProto proto;
  ToProto(mean, proto);
  WriteFile(file, proto.SerializeAsString());
}

// Writes random data, in the places and formats that the nets expect.
void WriteDataSets() {
  constexpr ImageForm kCifar{3, 32, 32};
  constexpr ImageForm kImageNet{3, 256, 256};
  for (const auto& [part, imagenet_part] : {std::pair{"train", "train"}, {"test", "val"}}) {
    WriteDatabase(Text("examples/mnist/mnist_", part, "_lmdb"), Backend::kLmdb, {1, 28, 28});
    WriteDatabase(Text("examples/siamese/mnist_siamese_", part, "_leveldb"), Backend::kLevelDb, {2, 28, 28});
    WriteDatabase(Text("examples/cifar10/cifar10_", part, "_lmdb"), Backend::kLmdb, kCifar);
    WriteDatabase(Text("examples/imagenet/ilsvrc12_", imagenet_part, "_lmdb"), Backend::kLmdb, kImageNet);
  }
  WriteMean("examples/cifar10/mean.binaryproto", kCifar);
  WriteMean("data/ilsvrc12/imagenet_mean.binaryproto", kImageNet);
}

// Returns the loss of the first iteration.
float TestAndTrainOnce(SolverDefinition definition) {
  caffe::SolverParameter& param = definition.param;
  if (param.has_net()) *param.mutable_net_param() = ReadNet(param.net()).param;
  ShrinkBatches(*param.mutable_net_param());
  param.clear_net();
  std::ranges::fill(*param.mutable_test_iter(), 1);
  param.set_test_initialization(true);
  param.set_random_seed(1);
  Solver solver(std::move(definition), {.keep_all_blobs = false});
  const Blob& weights = Parameter(*solver.net(), ParameterNames(*solver.net()).front());
  solver.Step(1);
  ExpectFiniteAndNotAllZero(Gradients(weights), "the first layer's step");
  EXPECT_GT(solver.smoothed_loss(), 0);
  return solver.smoothed_loss();
}

TEST_ON_DEVICES(CaffeZoo, SolversTestAndTrainEveryOtherNet) {
  const auto zoo = ZooPathOrSkip("caffe/bvlc");
  if (!zoo) return;
  const ScratchDir scratch;
  scratch.CopyContentsOf(*zoo);
  WriteDataSets();
  std::set<fs::path> trained;
  for (const fs::path& file : Prototxts(".", /*solvers=*/true)) {
    SCOPED_TRACE(file);
    const SolverDefinition definition = ReadSolver(file);
    trained.insert(fs::path(".") / definition.param.net());
    const float loss = TestAndTrainOnce(definition);
    if (CurrentDevice() == Device::kCpu) continue;
    const OnCpu on_cpu;
    EXPECT_NEAR(loss, TestAndTrainOnce(definition), 5e-3 * loss);
  }
  EXPECT_GE(trained.size(), 10);
  for (const fs::path& file : Prototxts(".", /*solvers=*/false)) {
    EXPECT_TRUE(trained.contains(file) || !HasLayer(ReadNet(file).param, "Data")) << file;
  }
}

}  // namespace
}  // namespace framework::test
