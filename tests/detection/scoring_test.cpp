// Average precision, and the solver's fields that came with SSD.
#include "framework/families/detection/average_precision.hpp"
#include "framework/solver.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/files.hpp"
#include "tests/support/layers.hpp"
#include "tests/support/log_capture.hpp"

namespace framework::test {
namespace {

using detection::Match;
using detection::PrecisionCurve;

using testing::ElementsAre;

// `matches` has a T for each true positive and an F for each false one, best score first. They are added in reverse.
PrecisionCurve CurveOf(std::string_view matches, int ground_truths) {
  PrecisionCurve curve;
  curve.AddGroundTruth(ground_truths);
  curve.Add(1, Match::kIgnored);
  for (auto i = std::ssize(matches) - 1; i >= 0; --i) {
    curve.Add(static_cast<float>(-i), matches[i] == 'T' ? Match::kTruePositive : Match::kFalsePositive);
  }
  return curve;
}

TEST(AveragePrecision, GivesTheFiguresOfSsd) {
  const auto versions = [](const PrecisionCurve& curve) {
    return Tensor{{3},
                  {static_cast<float>(curve.ElevenPointsOfFloats()), static_cast<float>(curve.MaxIntegral()),
                   static_cast<float>(curve.Integral())}};
  };
  EXPECT_THAT(versions(CurveOf("TFTTFFTF", 6)), Near({0.506494, 0.511905, 0.498016}, 1e-6F));
  EXPECT_THAT(versions(CurveOf("FTFTT", 3)), Near({0.6, 0.6, 0.533333}, 1e-6F));
  EXPECT_THAT(versions(CurveOf("TTFTTFTTFT", 10)), Near({0.554545, 0.58, 0.571429}, 1e-6F));
  EXPECT_THAT(versions(CurveOf("", 3)), Near({0, 0, 0}));
  EXPECT_THAT(versions(CurveOf("FF", 0)), Near({0, 0, 0}));
}

TEST(AveragePrecision, GivesTheFiguresOfVoc) {
  const PrecisionCurve curve = CurveOf("TTFTTFTTFT", 10);
  EXPECT_NEAR(curve.Envelope(), (2 * 1 + 2 * 0.8 + 2 * 0.75 + 0.7) / 10, 1e-9);
  EXPECT_NEAR(curve.AtPoints(11), (3 * 1 + 2 * 0.8 + 2 * 0.75 + 0.7) / 11, 1e-9);
}

constexpr char kLearner[] = R"(train_net_param {
  layer { name: "w" type: "Parameter" top: "w" parameter_param { shape { dim: 1 } } }
  layer { name: "loss" type: "Power" bottom: "w" top: "loss" loss_weight: 1 power_param { scale: 0 shift: 3 } } }
  base_lr: 1 snapshot_prefix: "run" )";

TEST_ON_DEVICES(Solver, ReportsMeanAveragePrecision) {
  const auto solver_with = [](std::string_view fields) {
    return ParseSolver(Text(kLearner, "lr_policy: 'fixed' test_iter: 2 test_interval: 1 test_net_param { ",
                            InputLayer("found", {1, 1, 2, 7}), InputLayer("truths", {1, 1, 2, 8}),
                            LayerText("type: 'DetectionEvaluate' detection_evaluate_param { num_classes: 3 }",
                                      {"found", "truths"}, {"mAP"}),
                            "} ", fields));
  };
  Solver solver(solver_with("eval_type: 'detection' show_per_class_result: true"));
  SetValues(solver.test_nets()[0]->blob("found"), {{1, 1, 2, 7}, {0, 1, 0.9, 0, 0, 0.1, 0.1, 0, 1, 0.8, 0, 0, 1, 1}});
  SetValues(solver.test_nets()[0]->blob("truths"), {{1, 1, 2, 8}, {0, 1, 0, 0, 0, 1, 1, 0, 0, 2, 0, 0, 0, 1, 1, 0}});
  const LogCapture log;
  solver.TestAll();
  // Over both batches, class 1 has two false and then two true positives for its two boxes, so its AP is (1/3 + 2/4) /
  // 2.
  EXPECT_THAT(log.Lines("class"), ElementsAre("class1: 0.416667", "class2: 0"));
  EXPECT_THAT(log.Lines("output"), ElementsAre("    Test net output #0: mAP = 0.208333"));

  EXPECT_THAT(ErrorOf([&] { const Solver refused(solver_with("eval_type: 'detect'")); }),
              Mentions({"eval_type", "detection"}));
  EXPECT_THAT(ErrorOf([&] { const Solver refused(solver_with("ap_version: '11Point'")); }),
              Mentions({"ap_version", "11point"}));
  const std::string other = Text("eval_type: 'detection' test_iter: 1 test_net_param { ", InputLayer("x", {2}), " }");
  EXPECT_THAT(ErrorOf([&] { const Solver refused(solver_with(other)); }),
              Mentions({"output \"x\"", "DetectionEvaluate"}));
}

// The loss never falls after iteration 0.
TEST_ON_DEVICES(Solver, StepsDownOnAPlateauAndResumes) {
  const ScratchDir scratch;
  for (const char* format : {"BINARYPROTO", "HDF5"}) {
    const std::string text =
        Text(kLearner, "lr_policy: 'plateau' gamma: 0.5 plateau_winsize: [2, 3] display: 1 snapshot_format: ", format);
    const LogCapture log;
    Solver first(ParseSolver(text));
    first.Step(4);
    Solver second(ParseSolver(text));
    second.Restore(first.Snapshot());
    second.Step(6);
    std::string rates;
    for (const std::string& line : log.Lines("lr = ")) rates += line.substr(line.rfind(' '));
    EXPECT_EQ(rates, " 1 1 0.5 0.5 0.5 0.25 0.25 0.25 0.25 0.25") << format;
  }
}

}  // namespace
}  // namespace framework::test
