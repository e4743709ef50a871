// The planner changes no result, whatever the graph.
#include "tests/support/random_net.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdint>
#include <cstdlib>
#include <string>

#include "tests/support/devices.hpp"
#include "tests/support/nets.hpp"
#include "tests/support/reference.hpp"

namespace framework::test {
namespace {

// DEMITASSE_RANDOM_NETS asks for a longer search. On a GPU each new convolution costs a cuDNN plan.
int NetCount() {
  if (const char* count = std::getenv("DEMITASSE_RANDOM_NETS")) return std::stoi(count);
  return CurrentDevice() == Device::kCpu ? 150 : 15;
}

void CheckRandomNets(std::uint64_t first_seed, Comparison comparison) {
  for (std::uint64_t seed = first_seed; seed < first_seed + NetCount(); ++seed) {
    const std::string net = RandomNet(seed, comparison.has_kinks);
    comparison.phase = seed % 4 == 0 ? caffe::TEST : caffe::TRAIN;
    try {
      ASSERT_TRUE(MatchesReference(net, comparison)) << "seed " << seed;
    } catch (const Error& error) {
      FAIL() << error.what() << "\nseed " << seed << '\n' << net;
    }
  }
}

TEST_ON_DEVICES(RandomNets, MatchWhenOnlyOutputsAreKept) { CheckRandomNets(0, {.plan = Planned(), .has_kinks = true}); }

TEST_ON_DEVICES(RandomNets, MatchWhenEveryBlobIsKept) {
  CheckRandomNets(1'000'000, {.plan = {.poison_dead_memory = true}, .has_kinks = true});
}

TEST_ON_DEVICES(RandomNets, MatchWithoutABackwardPass) {
  PlanOptions plan = Planned();
  plan.forward_only = true;
  CheckRandomNets(0, {.plan = plan, .has_kinks = true});
}

TEST_ON_GPU(RandomNets, MatchUnplanned) { CheckRandomNets(0, {.plan = Unplanned(), .has_kinks = true}); }

// Rounding adds up through a dozen layers, but stays far below what a wrong layout or a stale buffer would give.
TEST_ON_GPU(RandomNets, MatchInTf32) {
  CheckRandomNets(2'000'000, {.plan = Planned(Precision::kTf32), .tolerance = 0.02});
}

TEST_ON_GPU(RandomNets, MatchInBf16) {
  CheckRandomNets(3'000'000, {.plan = Planned(Precision::kBf16), .tolerance = 0.15});
}

}  // namespace
}  // namespace framework::test
