#include "tests/support/reference.hpp"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "framework/kit/random.hpp"
#include "framework/net/internals.hpp"
#include "layer_test/nets.hpp"
#include "tests/support/devices.hpp"
#include "tests/support/tensor.hpp"

namespace framework::test {
namespace {

constexpr int kPasses = 7;
constexpr int kFirstLargerPass = 5;

void FeedInputs(const Net& net, std::uint64_t seed, Precision precision, bool grow) {
  for (const int id : net.input_ids()) {
    Shape shape = net.blobs()[id]->shape();
    if (grow) ++shape.at(0);
    Tensor input = ExactIn(precision, Uniform(shape, DeriveSeed(seed, id)));
    if (net.blob_names()[id].starts_with("label")) {
      for (float& value : input.values) value = value > 0 ? 1 : 0;
    }
    SetValues(*net.blobs()[id], input);
  }
}

// Makes an eager net round as another implementation might. Each value and gradient that a layer computes gets a
// relative error of up to `size`. As in real rounding, equal values get equal errors, so those errors add up.
void AddJitter(Net& net, float size, std::uint64_t pattern) {
  ExecutorOf(net).SetObserver("jitter", [=](Moment moment, const StepRunner& runner) {
    const auto jitter = [&](std::span<float> values, float least = 0) {
      for (float& value : values) {
        const float share = 2 * RandomStream(pattern, BitsOf(value)).Uniform() - 1;
        value += std::max(std::abs(value), least) * size * share;
      }
    };
    for (std::size_t i = 0; moment == Moment::kAfterBackward && i < runner.bottom().size(); ++i) {
      if (runner.step().propagate_down[i]) jitter(runner.bottom()[i]->mutable_gradients());
    }
    if (moment != Moment::kAfterForward || runner.step().layer->name().starts_with("label")) return;
    // A sum with weights may be rounded before its bias is added, so its error does not shrink with the result.
    const float least = runner.step().layer->blobs().empty() ? 0 : 1;
    for (Blob* top : runner.top()) jitter(top->mutable_values(), least);
  });
}

// For fp32, this stands for all the roundings of a long sum. For the narrower types, it stands for one rounding.
float RoundingError(Precision precision) {
  if (precision == Precision::kFp32) return 0x1p-20F;
  return precision == Precision::kBf16 ? 0x1p-8F : 0x1p-10F;
}

std::vector<Tensors> RunPasses(Net& net, Precision precision) {
  constexpr std::uint64_t kSeed = 1;
  RandomizeParameters(net, kSeed, precision);
  std::vector<Tensors> results;
  for (int pass = 0; pass < kPasses; ++pass) {
    if (pass % 2 == 0) net.ClearParamDiffs();
    FeedInputs(net, DeriveSeed(kSeed, pass), precision, pass == kFirstLargerPass);
    results.push_back(RunPass(net, DeriveSeed(kSeed, pass), precision));
  }
  return results;
}

std::vector<Tensors> RunReference(std::string_view text, const Comparison& comparison, float jitter = 0,
                                  std::uint64_t pattern = 0) {
  const OnCpu on_cpu;
  const PlanOptions unplanned = {.optimize = false, .forward_only = comparison.plan.forward_only};
  const auto net = MakeNet(text, {.phase = comparison.phase, .plan = unplanned});
  if (jitter != 0) AddJitter(*net, jitter, pattern);
  return RunPasses(*net, comparison.plan.precision);
}

using Slack = std::map<std::string, double>;

// Returns, for each pass and array, twice the largest change that any jitter causes in the reference.
std::vector<Slack> MeasureSensitivity(std::string_view text, const Comparison& comparison,
                                      const std::vector<Tensors>& expected) {
  constexpr std::uint64_t kPatterns = 24;
  constexpr double kMargin = 2;  // A layer may round more than once.
  std::vector<Slack> slack(kPasses);
  for (std::uint64_t run = 0; run < kPatterns; ++run) {
    const std::vector<Tensors> moved = RunReference(text, comparison, RoundingError(comparison.plan.precision), run);
    for (int pass = 0; pass < kPasses; ++pass) {
      for (const auto& [name, tensor] : expected[pass]) {
        const std::vector<float>& others = moved[pass].at(name).values;
        double& most = slack[pass][name];
        for (std::size_t i = 0; i < others.size(); ++i)
          most = std::max(most, kMargin * std::abs(others[i] - tensor.values[i]));
      }
    }
  }
  return slack;
}

}  // namespace

testing::AssertionResult MatchesReference(std::string_view net, const Comparison& comparison) {
  const Precision precision = comparison.plan.precision;
  const auto actual = RunPasses(*MakeNet(net, {.phase = comparison.phase, .plan = comparison.plan}), precision);
  const auto expected = RunReference(net, comparison);
  std::vector<Slack> slack;  // Measuring the slack takes many more runs, so it is done only when it is needed.
  for (int pass = 0; pass < kPasses; ++pass) {
    constexpr double kFloorShare = 0.1;
    if (Difference(actual[pass], expected[pass], comparison.tolerance, kFloorShare).empty()) continue;
    if (slack.empty()) slack = MeasureSensitivity(net, comparison, expected);
    const std::string fault = Difference(actual[pass], expected[pass], comparison.tolerance, kFloorShare, slack[pass]);
    if (fault.empty()) continue;
    return testing::AssertionFailure() << Text(fault, "\nin pass ", pass, " of phase ",
                                               caffe::Phase_Name(comparison.phase), ", in ", ToString(precision),
                                               ", of\n", net);
  }
  return testing::AssertionSuccess();
}

}  // namespace framework::test
