// The planner changes no result, whatever the graph.
#include "tests/support/random_net.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdint>
#include <cstdlib>
#include <string>

#include "layer_test/nets.hpp"
#include "tests/support/devices.hpp"
#include "tests/support/reference.hpp"

namespace framework::test {
namespace {

// Set DEMITASSE_RANDOM_NETS for a longer search. The default is lower on a GPU, where each new convolution needs a
// cuDNN plan.
int NetCount() {
  if (const char* count = std::getenv("DEMITASSE_RANDOM_NETS")) return std::stoi(count);
  return CurrentDevice() == Device::kCpu ? 150 : 15;
}

void CheckRandomNets(std::uint64_t first_seed, Comparison comparison) {
  const bool with_kinks = comparison.plan.precision == Precision::kFp32;
  for (std::uint64_t seed = first_seed; seed < first_seed + NetCount(); ++seed) {
    const std::string net = RandomNet(seed, with_kinks);
    comparison.phase = seed % 4 == 0 ? caffe::TEST : caffe::TRAIN;
    try {
      ASSERT_TRUE(MatchesReference(net, comparison)) << "seed " << seed;
    } catch (const Error& error) {
      FAIL() << error.what() << "\nseed " << seed << '\n' << net;
    }
  }
}

TEST_ON_DEVICES(RandomNets, MatchWhenOnlyOutputsAreKept) { CheckRandomNets(0, {.plan = Planned()}); }

TEST_ON_DEVICES(RandomNets, MatchWhenEveryBlobIsKept) {
  CheckRandomNets(1'000'000, {.plan = {.poison_dead_memory = true}});
}

TEST_ON_DEVICES(RandomNets, MatchWithoutABackwardPass) {
  PlanOptions plan = Planned();
  plan.forward_only = true;
  CheckRandomNets(0, {.plan = plan});
}

// The only learned parameter of these nets is a bias before a BatchNorm. Its gradient is zero in theory, so either net
// computes only the rounding error of a sum that cancels, and no larger gradient sets the scale of the tolerance.
TEST_ON_DEVICES(RandomNets, MatchWhereTheOnlyGradientCancels) {
  for (const std::uint64_t seed : {587, 826}) EXPECT_TRUE(MatchesReference(RandomNet(seed, true), {.plan = Planned()}));
}

TEST_ON_GPU(RandomNets, MatchUnplanned) { CheckRandomNets(0, {.plan = Unplanned()}); }

// Each tolerance is five times the rounding error of its type.
TEST_ON_DEVICES(RandomNets, MatchInTf32) {
  CheckRandomNets(2'000'000, {.plan = Planned(Precision::kTf32), .tolerance = 0.0025});
}

TEST_ON_GPU(RandomNets, MatchInFp16) {
  CheckRandomNets(2'000'000, {.plan = Planned(Precision::kFp16), .tolerance = 0.0025});
}

TEST_ON_DEVICES(RandomNets, MatchInBf16) {
  CheckRandomNets(3'000'000, {.plan = Planned(Precision::kBf16), .tolerance = 0.02});
}

}  // namespace
}  // namespace framework::test
