// A Slice with a top for each of many roles, and the MILFrameLoss that reads them. The cost per blob has to be small.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <set>
#include <string>
#include <vector>

#include "framework/core/buffer.hpp"
#include "framework/gpu/graph.hpp"
#include "framework/kit/portable.hpp"
#include "framework/net/internals.hpp"
#include "tests/support/files.hpp"
#include "tests/support/layers.hpp"
#include "tests/support/log_capture.hpp"
#include "tests/support/reference.hpp"

namespace framework::test {
namespace {

struct Size {
  int verbs = 30;
  int roles = 100;
  int spread = 20;  // A role has from 2 to spread + 1 values.
  std::int64_t batch = 2;
};

// This has the published net's verbs, roles and batch size, and about as many values.
constexpr Size kPublished{.verbs = 504, .roles = 1788, .spread = 135, .batch = 64};

// Writes the structure file, and returns a net. As in the published one, the Slice has the roles in another order.
std::string SlicedNet(const Size& size, std::string_view fields = "mode: 1", std::string_view scores = "x") {
  const auto values = [&](int role) { return 2 + role * 37 % size.spread; };
  std::string structure;
  for (int verb = 0; verb < size.verbs; ++verb) {
    const int first = verb * size.roles / size.verbs;
    const int count = (verb + 1) * size.roles / size.verbs - first;
    structure += Text("verb", verb, ' ', verb, ' ', count);
    for (int slot = 0; slot < count; ++slot) structure += Text(" Role ", slot, ' ', values(first + slot));
    structure += '\n';
  }
  WriteFile("frames.tab", structure);

  std::vector<std::string> roles = Numbered("role", size.roles);
  std::string points;
  std::int64_t width = 0;
  for (int role = size.roles - 1; role >= 0; --role) {
    if (width > 0) points += Text("slice_point: ", width, ' ');
    width += values(role);
  }
  const std::string slice = LayerText("name: 'slice' type: 'Slice' slice_param { " + points + "}",
                                      {std::string(scores)}, {roles.rbegin(), roles.rend()});
  roles.insert(roles.end(), {"verbs", "label"});
  return Text(
      "force_backward: true\n", InputLayer("x", {size.batch, width}), scores == "x" ? "" : FormatLayer("x", scores),
      InputLayer("verbs", {size.batch, size.verbs}), InputLayer("label", {size.batch, 21}), slice,
      LayerText(Text("name: 'crf' type: 'MILFrameLoss' frame_loss_param { structure: 'frames.tab' ", fields, '}'),
                roles, {"loss", "frames", "scores"}));
}

PlanOptions KeepingARole() {
  PlanOptions plan = Planned();
  plan.keep = {{"role7"}};
  return plan;
}

TEST_ON_DEVICES(ManyBlobs, EveryPlanMatchesTheReference) {
  const ScratchDir scratch;
  for (const PlanOptions& plan : {Planned(), KeepingARole(), PlanOptions{}}) {
    EXPECT_TRUE(MatchesReference(SlicedNet({}), {.plan = plan}));
  }
  EXPECT_TRUE(
      MatchesReference(SlicedNet({}, "mode: 0", "narrow"), {.plan = Planned(Precision::kBf16), .tolerance = 1e-2}));
}

TEST(ManyBlobs, TheLossReadsSlicesInPlaceUnlessOneIsKept) {
  const ScratchDir scratch;
  const auto steps = [](const PlanOptions& plan) {
    std::vector<std::string> names;
    for (const StepTime& step : MakeNet(SlicedNet({}), {.plan = plan})->TimeSteps(1)) names.push_back(step.name);
    return names;
  };
  EXPECT_THAT(steps(Planned()), testing::Contains("slice + crf"));
  EXPECT_THAT(steps(KeepingARole()), testing::IsSupersetOf({"slice", "crf"}));
}

TEST(ManyBlobs, KeptSlicesShareTwoAllocationsAsTheyGrow) {
  const ScratchDir scratch;
  const auto net = MakeNet(SlicedNet({}));
  for (const std::int64_t batch : {2, 50, 3}) {
    for (const int id : net->input_ids()) net->blobs()[id]->Reshape({batch, net->blobs()[id]->shape(1)});
    net->Forward();
    std::set<const Memory*> allocations;
    for (const std::string& role : Numbered("role", 100)) {
      allocations.insert(
          {net->blob(role).data_buffer()->memory().get(), net->blob(role).diff_buffer()->memory().get()});
    }
    EXPECT_EQ(allocations.size(), 2) << "with a batch of " << batch;
  }
}

TEST(ManyBlobs, SetUpLogsAFewLines) {
  const ScratchDir scratch;
  const LogCapture log;
  MakeNet(SlicedNet(kPublished));
  EXPECT_THAT(log.Lines().size(), testing::AllOf(testing::Gt(0), testing::Lt(40)));
}

// Feeds scores that repeat with a long period, and references of any verb in which some values are unknown.
void FeedCheaply(const Net& net) {
  const std::vector<float> noise = Uniform({100003}, 1, -3, 3).values;
  std::size_t next = 0;
  for (const char* name : {"x", "verbs"}) {
    for (float& value : net.blob(name).mutable_values()) value = noise[next++ % noise.size()];
  }
  for (int i = 0; float& label : net.blob("label").mutable_values()) {
    label = static_cast<float>(i % 7 == 0 ? i / 21 * 503 / 63 : i % 5 == 0 ? -2 : i % 2);
    ++i;
  }
}

// Without the planner, each slice has an allocation of its own, which lets a memory checker see a read past its end.
TEST_ON_GPU(ManyBlobs, MatchesTheCpuAtThePublishedSize) {
  const ScratchDir scratch;
  const auto run = [](const std::string& text, const PlanOptions& plan, int passes) {
    const auto net = MakeNet(text, {.plan = plan});
    FeedCheaply(*net);
    for (int pass = 0; pass < passes; ++pass) {
      net->Forward();
      net->Backward();
    }
    return Tensors{{"loss", Values(net->blob("loss"))},           {"frames", Values(net->blob("frames"))},
                   {"scores", Values(net->blob("scores"))},       {"accuracy", Values(net->blob("measure4"))},
                   {"role_gradients", Gradients(net->blob("x"))}, {"verb_gradients", Gradients(net->blob("verbs"))}};
  };
  const std::string accuracy = LayerText("type: 'StructureFrameAccuracy' structure_frame_accuracy_param { topk: 5 }",
                                         {"label", "frames", "scores"}, Numbered("measure", 7));
  PlanOptions fused = Planned();
  fused.keep = std::vector<std::string>{"frames", "scores"};
  for (const auto& [mode, plan] : {std::pair{"mode: 0", PlanOptions{}}, {"mode: 1", fused}}) {
    const std::string text = SlicedNet(kPublished, mode) + accuracy;
    const Tensors expected = [&] {
      const OnCpu on_cpu;
      return run(text, fused, 1);
    }();
    EXPECT_TRUE(Agree(run(text, Unplanned(), 1), expected, 1e-4)) << mode;
    EXPECT_TRUE(Agree(run(text, plan, 3), expected, 1e-4)) << mode;
  }
}

TEST_ON_GPU(ManyBlobs, AStepIsAFewLaunches) {
  const ScratchDir scratch;
  if constexpr (kWithCuda) {
    for (const PlanOptions& plan : {PlanOptions{.keep = std::vector<std::string>{}}, PlanOptions{}}) {
      const auto net = MakeNet(SlicedNet(kPublished), {.plan = plan});
      const auto step = [&] { ExecutorOf(*net).Train({.forward = true, .backward = true}); };
      step();
      EXPECT_THAT(gpu::CapturedGraph(step).launches(), testing::AllOf(testing::Gt(0), testing::Le(12)));
    }
  }
}

}  // namespace
}  // namespace framework::test
