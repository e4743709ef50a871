#include "tests/support/reference.hpp"

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "framework/core/random.hpp"
#include "tests/support/devices.hpp"
#include "tests/support/nets.hpp"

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

std::vector<Tensors> RunPasses(Net& net, std::uint64_t seed, Precision precision) {
  RandomizeParameters(net, seed, precision);
  std::vector<Tensors> results;
  for (int pass = 0; pass < kPasses; ++pass) {
    if (pass % 2 == 0) net.ClearParamDiffs();
    FeedInputs(net, DeriveSeed(seed, pass), precision, pass == kFirstLargerPass);
    results.push_back(RunPass(net, DeriveSeed(seed, pass), precision));
  }
  return results;
}

testing::AssertionResult Compare(std::string_view text, const Comparison& comparison, std::uint64_t seed) {
  const Precision precision = comparison.plan.precision;
  const auto actual = RunPasses(*MakeNet(text, {.phase = comparison.phase, .plan = comparison.plan}), seed, precision);
  const OnCpu on_cpu;
  const PlanOptions unplanned = {.optimize = false, .forward_only = comparison.plan.forward_only};
  const auto expected = RunPasses(*MakeNet(text, {.phase = comparison.phase, .plan = unplanned}), seed, precision);
  for (std::size_t pass = 0; pass < actual.size(); ++pass) {
    testing::AssertionResult result = Agree(actual[pass], expected[pass], comparison.tolerance, 0.1);
    if (!result) {
      return result << Text("\nin pass ", pass, " of phase ", caffe::Phase_Name(comparison.phase), ", in ",
                            ToString(precision), ", of\n", text);
    }
  }
  return testing::AssertionSuccess();
}

}  // namespace

testing::AssertionResult MatchesReference(std::string_view net, const Comparison& comparison) {
  const testing::AssertionResult first = Compare(net, comparison, 1);
  return first || !comparison.has_kinks ? first : Compare(net, comparison, 2);
}

}  // namespace framework::test
