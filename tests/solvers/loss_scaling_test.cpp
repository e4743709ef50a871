// Training in fp16, with its dynamic loss scale.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <memory>
#include <string>

#include "framework/kit/lanes.hpp"
#include "framework/net/internals.hpp"
#include "framework/solver.hpp"
#include "layer_test/nets.hpp"
#include "tests/support/devices.hpp"
#include "tests/support/files.hpp"
#include "tests/support/tensor.hpp"

namespace framework::test {
namespace {

// Like many Python losses, it is host code that pays no heed to its loss weight.
class HeedlessLossLayer final : public Layer {
  bool is_loss() const override { return true; }
  void Reshape(const Blobs& /*bottom*/, const Blobs& top) override { top[0]->Reshape({}); }
  void Forward_cpu(const Blobs& bottom, const Blobs& top) override {
    *top[0]->mutable_cpu_data() = *bottom[0]->cpu_data();
  }
  void Backward_cpu(const Blobs& /*top*/, const std::vector<bool>& /*propagate_down*/, const Blobs& bottom) override {
    *bottom[0]->mutable_cpu_diff() = 0.5F;
  }
};

// The loss is `weight` w x with x = 1, so each step takes `weight` times the learning rate from w.
std::unique_ptr<Solver> LinearSolver(float weight, float learning_rate, const std::string& fields = "",
                                     const char* loss = "Reduction") {
  auto solver = std::make_unique<Solver>(ParseSolver(Text(R"(
      lr_policy: "fixed" base_lr: )",
                                                          learning_rate, ' ', fields, R"( net_param {
        layer { name: "x" type: "DummyData" top: "x" dummy_data_param { shape { dim: [1, 1] } data_filler { value: 1 } } }
        layer { name: "w" type: "InnerProduct" bottom: "x" top: "y" inner_product_param { num_output: 1 bias_term: false } }
        layer { name: "loss" bottom: "y" top: "loss" type: ")",
                                                          loss, "\" loss_weight: ", weight, " } }"),
                                                     "solver.prototxt"));
  solver->net()->SetPlanOptions({.precision = Precision::kFp16, .precision_applies_to_cpu = true});
  return solver;
}

float WeightOf(const Solver& solver) { return *Parameter(*solver.net(), "w/0").cpu_data(); }
LossScale ScaleOf(const Solver& solver) { return *ExecutorOf(*solver.net()).loss_scale().Read(Device::kCpu); }

TEST(Float16, RoundsToTheNearestAndTiesToEven) {
  const auto rounded = [](float value) {
    Float16 half{};
    StoreOne(&half, value);
    return LoadOne(&half);
  };
  EXPECT_EQ(rounded(2049), 2048);
  EXPECT_EQ(rounded(-2051), -2052);
  EXPECT_EQ(rounded(65519), 65504);
  EXPECT_EQ(rounded(65520), INFINITY);
  EXPECT_EQ(rounded(0x1p-25F), 0);
  EXPECT_EQ(rounded(0x3p-25F), 0x1p-23F);
  EXPECT_TRUE(std::isnan(rounded(NAN)));
  for (std::uint16_t bits = 0; bits <= 0x7C00; ++bits) ASSERT_EQ(RoundOnHost(WidenOnHost({bits})).bits, bits);
}

TEST_ON_DEVICES(LossScaling, KeepsGradientsThatFp16CannotHold) {
  for (const char* fields : {"", "iter_size: 3"}) {
    const auto solver = LinearSolver(1e-8F, 1e6F, fields);
    solver->Step(6);
    EXPECT_NEAR(WeightOf(*solver), -0.06, 1e-4) << fields;
    EXPECT_EQ(*solver->net()->blob("loss").cpu_diff(), 1e-8F);
  }
}

TEST_ON_DEVICES(LossScaling, ShowsTrueGradientsToCallbacksAndHostLayers) {
  RegisterLayer("HeedlessLoss", [](const caffe::LayerParameter&) { return std::make_shared<HeedlessLossLayer>(); });
  const auto solver = LinearSolver(1, 1, "", "HeedlessLoss");
  solver->AddCallback(nullptr, [&] {
    EXPECT_EQ(*Parameter(*solver->net(), "w/0").cpu_diff(), 0.5);
    EXPECT_EQ(*solver->net()->blob("y").cpu_diff(), 0.5);
  });
  solver->Step(5);
  EXPECT_EQ(WeightOf(*solver), -2.5);
}

// A gradient of 64 overflows at the factors 4096, 2048 and 1024.
TEST_ON_DEVICES(LossScaling, SkipsStepsThatOverflowAndGrowsAgain) {
  const auto solver = LinearSolver(64, 0x1p-10F);
  solver->Step(3);
  EXPECT_EQ(WeightOf(*solver), 0);
  solver->Step(LossScale::kStepsToDouble - 1);
  EXPECT_EQ(ScaleOf(*solver).factor, 512);
  solver->Step(1);
  EXPECT_EQ(ScaleOf(*solver).factor, 1024);
  EXPECT_NEAR(WeightOf(*solver), -LossScale::kStepsToDouble / 16.0, 1e-3);
}

TEST_ON_DEVICES(LossScaling, GoesOnFromASnapshot) {
  const ScratchDir scratch;
  for (const char* fields : {"snapshot_prefix: 'a'", "snapshot_prefix: 'b' snapshot_format: HDF5"}) {
    const auto first = LinearSolver(64, 0.001F, fields);
    first->Step(5);
    const auto second = LinearSolver(64, 0.001F);
    second->Restore(first->Snapshot());
    EXPECT_EQ(ScaleOf(*second).factor, 512);
    EXPECT_EQ(ScaleOf(*second).good_steps, 2);
  }
}

}  // namespace
}  // namespace framework::test
