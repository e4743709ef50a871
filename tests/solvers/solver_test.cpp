// The training loop, on a net whose every number can be worked by hand.
#include "framework/solver.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <string>
#include <utility>
#include <vector>

#include "layer_test/nets.hpp"
#include "tests/support/devices.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/files.hpp"
#include "tests/support/log_capture.hpp"
#include "tests/support/tensor.hpp"

namespace framework::test {
namespace {

using testing::ElementsAre;
using testing::MatchesRegex;
using testing::SizeIs;

// The loss is w x. Both start at 1, so the gradient is 1, and a plain SGD step lowers w by the learning rate.
constexpr char kNet[] = R"(net_param { name: "Line"
  layer { name: "x" type: "DummyData" top: "x" dummy_data_param { shape { dim: 1 dim: 1 } data_filler { value: 1 } } }
  layer { name: "w" type: "InnerProduct" bottom: "x" top: "loss" loss_weight: 1
          inner_product_param { num_output: 1 bias_term: false weight_filler { value: 1 } } }
  layer { name: "extra" type: "DummyData" top: "extra" include { stage: "extra" }
          dummy_data_param { shape { dim: 2 } data_filler { value: 7 } } } }
snapshot_after_train: false
)";
constexpr char kFixed[] = R"(lr_policy: "fixed" base_lr: 0.25 )";

SolverDefinition Line(const std::string& fields) { return ParseSolver(kNet + fields, "solver.prototxt"); }
SolverDefinition FixedLine(const std::string& fields) { return Line(kFixed + fields); }

float Weight(const Solver& solver) { return Parameter(*solver.net(), "w/0").cpu_data()[0]; }

// Returns how far each of six iterations moves the weight.
Tensor Moves(const std::string& fields) {
  Solver solver(Line(fields));
  Tensor moves = Filled({6}, 0);
  for (float& move : moves.values) {
    move = Weight(solver);
    solver.Step(1);
    move -= Weight(solver);
  }
  return moves;
}

Tensor Rates(const std::string& policy) { return Moves("base_lr: 1 lr_policy: " + policy); }

std::string SolverError(const std::string& fields) {
  return ErrorOf([&] { Solver(Line(fields)).Step(1); });
}

TEST_ON_DEVICES(Solver, FollowsEveryRatePolicy) {
  EXPECT_THAT(Rates("'fixed'"), Near({1, 1, 1, 1, 1, 1}));
  EXPECT_THAT(Rates("'step' gamma: 0.5 stepsize: 2"), Near({1, 1, 0.5, 0.5, 0.25, 0.25}));
  EXPECT_THAT(Rates("'exp' gamma: 0.5"), Near({1, 0.5, 0.25, 0.125, 0.0625, 0.03125}));
  EXPECT_THAT(Rates("'inv' gamma: 1 power: 2"), Near({1, 0.25, 1 / 9.0F, 0.0625, 0.04, 1 / 36.0F}));
  EXPECT_THAT(Rates("'poly' power: 2 max_iter: 10"), Near({1, 0.81, 0.64, 0.49, 0.36, 0.25}));
  EXPECT_THAT(Rates("'sigmoid' gamma: -1.0986123 stepsize: 2"), Near({0.9, 0.75, 0.5, 0.25, 0.1, 1 / 28.0F}));
  EXPECT_THAT(Rates("'multistep' gamma: 0.5 stepvalue: [1, 4]"), Near({1, 0.5, 0.5, 0.5, 0.25, 0.25}));
}

TEST_ON_DEVICES(Solver, WarmsUpAndFollowsACosine) {
  EXPECT_THAT(Rates("'cosine' max_iter: 4"), Near({1, 0.853553, 0.5, 0.146447, 0, 0}));
  EXPECT_THAT(Rates("'cosine' max_iter: 5 min_lr: 0.2 warmup_iter: 2"), Near({0, 0.5, 1, 0.8, 0.4, 0.2}));
  EXPECT_THAT(Rates("'fixed' warmup_iter: 4 warmup_start_lr: 0.2"), Near({0.2, 0.4, 0.6, 0.8, 1, 1}));
  EXPECT_THAT(Rates("'multistep' gamma: 0.5 stepvalue: 2 warmup_iter: 4"), Near({0, 0.25, 0.25, 0.375, 0.5, 0.5}));
}

TEST_ON_DEVICES(Solver, FollowsEveryRule) {
  EXPECT_THAT(Rates("'fixed' type: 'Nesterov' momentum: 0.5"), Near({1.5, 1.75, 1.875, 1.9375, 1.96875, 1.984375}));
  EXPECT_THAT(Rates("'fixed' type: 'AdaGrad'"), Near({1, 0.707107, 0.57735, 0.5, 0.447214, 0.408248}));
  EXPECT_THAT(Rates("'fixed' type: 'RMSProp' rms_decay: 0.5"),
              Near({1.414214, 1.154701, 1.069045, 1.032796, 1.016001, 1.007905}));
  // With no momentum, a step's square is the mean of 1 and the square of the step before.
  EXPECT_THAT(Rates("'fixed' type: 'AdaDelta' delta: 1"),
              Near({0.707107, 0.866025, 0.935414, 0.968246, 0.984251, 0.992157}));
  // Adam's bias correction is exact for a constant gradient, and differs at each iteration.
  EXPECT_THAT(Rates("'fixed' type: 'Adam' momentum: 0.9"), Near({1, 1, 1, 1, 1, 1}));
}

// Adam's own step equals the learning rate, 0.25. With a decay of 2, AdamW then halves the distance from w = -0.5.
TEST_ON_DEVICES(Solver, AdamWKeepsTheDecayOutOfItsMeans) {
  EXPECT_THAT(Moves(Text(kFixed, "type: 'AdamW' momentum: 0.9 weight_decay: 2")),
              Near({0.75, 0.375, 0.1875, 0.09375, 0.046875, 0.0234375}));
}

TEST_ON_DEVICES(Solver, LeavesAWeightWithoutGradientAloneWhenDeltaIsZero) {
  for (const char* type : {"AdaGrad", "RMSProp", "Adam"}) {
    Solver solver(FixedLine(Text("delta: 0 type: '", type, "'")));
    solver.ApplyUpdate();
    EXPECT_EQ(Weight(solver), 1) << type;
  }
}

TEST(Solver, RefusesFieldsThatItsRuleOrPolicyCannotUse) {
  for (const auto& [fields, message] : {std::pair{"type: 'AdaGrad' momentum: 0.9", "momentum is 0.9, but AdaGrad"},
                                        {"type: 'RMSProp' momentum: 0.9", "momentum is 0.9, but RMSProp"},
                                        {"type: 'RMSProp' rms_decay: 1", "rms_decay is 1"},
                                        {"type: 'AdaDelta' delta: 0", "delta is 0"},
                                        {"type: 'Adam' momentum: 1", "momentum is 1"},
                                        {"type: 'AdamW' momentum2: nan", "momentum2 is nan"},
                                        {"type: 'Adam' delta: -1", "delta is -1"},
                                        {"type: 'adam'", "did you mean \"Adam\""},
                                        {"warmup_iter: -1", "warmup_iter is -1"},
                                        {"warmup_start_lr: -1", "warmup_start_lr is -1"}}) {
    EXPECT_THAT(SolverError(Text(kFixed, fields)), Mentions({"solver.prototxt:8", message}));
  }
  EXPECT_THAT(SolverError("base_lr: 1 lr_policy: 'cosine' max_iter: 5 warmup_iter: 5"), Mentions({"max_iter is 5"}));
  EXPECT_THAT(SolverError("base_lr: 1 lr_policy: 'cosine' max_iter: 5 min_lr: 2"), Mentions({"min_lr is 2"}));
}

TEST(Solver, RefusesAPolicyOrARuleThatIsHalfStated) {
  for (const auto& [fields, message] : {std::pair{"'multistep' gamma: 0.1 stepsize: 2", "needs stepvalue"},
                                        {"'multistep' stepvalue: 2", "needs gamma"},
                                        {"'step' stepsize: 2", "needs gamma"},
                                        {"'poly' gamma: 0.5 max_iter: 9", "needs power"},
                                        {"'inv' gamma: 0.5", "needs power"},
                                        {"'plateau' gamma: 0.5", "needs plateau_winsize"},
                                        {"'sigmoid' stepsize: 2", "needs gamma"},
                                        {"'fixed' momentum2: 0.99", "add type: \"Adam\""},
                                        {"'fixed' rms_decay: 0.9", "add type: \"RMSProp\""}}) {
    EXPECT_THAT(SolverError(Text("base_lr: 1 lr_policy: ", fields)), Mentions({"solver.prototxt:8", message}));
  }
  // Published solvers keep the fields of a policy that they have tried before.
  EXPECT_THAT(Rates("'exp' gamma: 0.5 power: 3 stepsize: 2"), Near({1, 0.5, 0.25, 0.125, 0.0625, 0.03125}));
}

TEST(Solver, TakesOneMultistepAnIteration) {
  EXPECT_THAT(Rates("'multistep' gamma: 0.5 stepvalue: [2, 2]"), Near({1, 1, 0.5, 0.25, 0.25, 0.25}));
}

TEST_ON_DEVICES(Solver, KeepsTheRateInsideTheMomentum) {
  EXPECT_THAT(Rates("'step' gamma: 0 stepsize: 2 momentum: 0.5"), Near({1, 1.5, 0.75, 0.375, 0.1875, 0.09375}));
}

TEST_ON_DEVICES(Solver, DecaysWeights) {
  // With a decay of 2, the distance from w = -0.5 halves at each step.
  EXPECT_THAT(Moves(Text(kFixed, "weight_decay: 2")), Near({0.75, 0.375, 0.1875, 0.09375, 0.046875, 0.0234375}));
  EXPECT_THAT(Moves(Text(kFixed, "weight_decay: 2 regularization_type: 'L1'")),
              Near({0.75, 0.75, -0.25, -0.25, 0.25, -0.25}));
}

TEST_ON_DEVICES(Solver, ClipsTheSummedGradientAndThenAveragesIt) {
  EXPECT_THAT(Rates("'fixed' iter_size: 4"), Near({1, 1, 1, 1, 1, 1}));
  EXPECT_THAT(Rates("'fixed' iter_size: 4 clip_gradients: 2"), Near({0.5, 0.5, 0.5, 0.5, 0.5, 0.5}));
}

TEST_ON_DEVICES(Solver, CallbacksSurroundTheBackwardPass) {
  Solver solver(FixedLine(""));
  std::string calls;
  solver.AddCallback([&] { calls += Text('s', solver.iter()); },
                     [&] {
                       calls += 'g';
                       Parameter(*solver.net(), "w/0").mutable_cpu_diff()[0] *= 2;
                     });
  solver.Step(5);
  EXPECT_EQ(calls, "s0gs1gs2gs3gs4g");
  EXPECT_FLOAT_EQ(Weight(solver), 1 - 5 * 0.5F);
}

TEST_ON_DEVICES(Solver, AppliesGradientsThatTheCallerSets) {
  Solver solver(FixedLine(""));
  SetGradients(Parameter(*solver.net(), "w/0"), Filled({1}, 8));
  solver.ApplyUpdate();
  EXPECT_FLOAT_EQ(Weight(solver), -1);
  EXPECT_EQ(solver.iter(), 1);
}

TEST_ON_DEVICES(Solver, LogsAsCaffeDoes) {
  Solver solver(FixedLine("max_iter: 2 display: 2 test_interval: 2 test_iter: 1"));
  const LogCapture log;
  solver.Solve();
  std::vector<std::string> lines = log.Lines();
  std::erase_if(lines, [](const std::string& line) { return line.starts_with("Learning Rate Policy"); });
  EXPECT_THAT(lines, ElementsAre("Solving Line", "Iteration 0, Testing net (#0)",
                                 "    Test net output #0: loss = 1 (* 1 = 1 loss)",
                                 MatchesRegex(R"(Iteration 0 \([^ ]+ iter/s, [^ ]+s/2 iters\), loss = 1)"),
                                 "    Train net output #0: loss = 1 (* 1 = 1 loss)", "Iteration 0, lr = 0.25",
                                 "Iteration 2, loss = 0.5", "Iteration 2, Testing net (#0)",
                                 "    Test net output #0: loss = 0.5 (* 1 = 0.5 loss)", "Optimization Done."));
}

TEST_ON_DEVICES(Solver, SmoothsTheIterationLineOnly) {
  Solver solver(FixedLine("display: 5 average_loss: 3"));
  const LogCapture log;
  solver.Step(6);  // The last losses are 0.25, 0 and -0.25.
  EXPECT_THAT(log.Lines("Iteration 5 ("), ElementsAre(testing::EndsWith("loss = 0")));
  EXPECT_THAT(log.Lines("Train net output #0: loss = -0.25 "), SizeIs(1));
  EXPECT_FLOAT_EQ(solver.smoothed_loss(), 0);
}

TEST(Solver, TestsEachNetInItsOwnStateWhenDue) {
  Solver solver(FixedLine(R"(max_iter: 5 test_interval: 2 test_initialization: false
                             test_iter: [3, 1] test_state {} test_state { stage: "extra" })"));
  const LogCapture log;
  solver.Solve();
  EXPECT_THAT(log.Lines("Testing net"), ElementsAre("Iteration 2, Testing net (#0)", "Iteration 2, Testing net (#1)",
                                                    "Iteration 4, Testing net (#0)", "Iteration 4, Testing net (#1)"));
  EXPECT_THAT(log.Lines("Test net output #1: extra = 7"), SizeIs(2));
  EXPECT_THAT(log.Lines("Test net output #2: loss = 0.5 "), SizeIs(1));
  EXPECT_EQ(solver.test_nets()[0]->passes(), 6);
  EXPECT_EQ(solver.test_nets()[0]->phase(), caffe::TEST);
}

TEST(Solver, OptionsOverrideTheFile) {
  EXPECT_EQ(Solver(FixedLine("precision: BF16")).net()->plan_options().precision, Precision::kBf16);
  const Solver solver(FixedLine("precision: BF16"), {.precision = Precision::kTf32, .stages = {"extra"}});
  EXPECT_EQ(solver.net()->plan_options().precision, Precision::kTf32);
  EXPECT_NE(solver.net()->FindLayer("extra"), nullptr);
}

TEST(Solver, StopsWhenAsked) {
  const ScratchDir scratch;
  Solver solver(FixedLine("max_iter: 100"));
  solver.SetActionFunction([&] { return solver.iter() == 3 ? SolverAction::kStop : SolverAction::kNone; });
  const LogCapture log;
  solver.Solve();
  EXPECT_EQ(solver.iter(), 3);
  EXPECT_TRUE(solver.stopped_early());
  EXPECT_THAT(log.Lines("Optimization"), ElementsAre("Optimization stopped early."));
}

// Each step multiplies w by about -1e10, so iteration 3 makes it infinite and iteration 4 has an infinite loss.
TEST_ON_DEVICES(Solver, StopsAtALossThatIsNotFiniteAndSavesNoSuchWeights) {
  const ScratchDir scratch;
  Solver solver(
      Line("lr_policy: 'fixed' base_lr: 1e10 weight_decay: 1 max_iter: 100 snapshot: 3 snapshot_prefix: 'run'"));
  EXPECT_THAT(ErrorOf([&] { solver.Solve(); }), Mentions({"loss", "inf", "iteration 4"}));
  EXPECT_TRUE(std::filesystem::exists("run_iter_3.caffemodel"));
  EXPECT_FALSE(std::filesystem::exists("run_iter_6.caffemodel"));
}

TEST(Solver, ExplainsMistakes) {
  EXPECT_THAT(SolverError("base_lr: 1 lr_policy: 'multistop'"),
              Mentions({"solver.prototxt:8", "multistop", "multistep"}));
  EXPECT_THAT(SolverError("base_lr: 1"), Mentions({"lr_policy"}));
  EXPECT_THAT(SolverError("base_lr: 1 lr_policy: 'step' gamma: 0.1"), Mentions({"stepsize"}));
  EXPECT_THAT(SolverError(Text(kFixed, "type: 'SGDD'")), Mentions({"SGDD"}));
  EXPECT_THAT(SolverError(Text(kFixed, "iter_size: 0")), Mentions({"iter_size", "0"}));
  EXPECT_THAT(SolverError(Text(kFixed, "average_loss: 0")), Mentions({"average_loss", "0"}));
  EXPECT_THAT(SolverError(Text(kFixed, "regularization_type: 'L3'")), Mentions({"L3"}));
  EXPECT_THAT(SolverError(Text(kFixed, "train_net: 'other.prototxt'")), Mentions({"train_net", "net_param"}));
  EXPECT_THAT(SolverError(Text(kFixed, "test_interval: 1 test_iter: 1 test_state {} test_state {}")),
              Mentions({"test_state"}));
  EXPECT_THAT(ErrorOf([] { const Solver solver(ParseSolver(kFixed)); }), Mentions({"net"}));
}

}  // namespace
}  // namespace framework::test
