// MILFrameLoss and StructureFrameAccuracy. The conformance cases check their values, and these tests check ties and
// errors.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <string>
#include <vector>

#include "tests/support/files.hpp"
#include "tests/support/layers.hpp"

namespace framework::test {
namespace {

constexpr char kStructure[] = "cutting 0 2 Tool 0 3 Place 1 2\nraining 1 0\nyawning 2 1 Agent 0 9\n";

struct StructureFile : ScratchDir {
  explicit StructureFile(std::string_view text = kStructure) { WriteFile("frames.tab", text); }
};

std::string FrameLoss(std::string_view fields = "references: 1") {
  return Text("type: 'MILFrameLoss' frame_loss_param { structure: 'frames.tab' maxlabels: 3 ", fields, " }");
}

// Returns the bottoms for one image whose scores are all equal, with all roles in one bottom.
Given Undecided(const std::vector<float>& labels, std::int64_t boxes = 1) {
  return {.bottoms = {Filled({boxes, 14}, 0), Filled({boxes, 3}, 0), {{1, std::ssize(labels)}, labels}}, .tops = 3};
}

TEST_ON_DEVICES(MILFrameLoss, AllPathsAgree) {
  const StructureFile file;
  const auto scores = [](std::int64_t width) { return Bottom{.shape = {3, 2, width}}; };
  const Bottom labels{.shape = {3, 1, 1, 6}, .classes = 2};
  const std::string layer = FrameLoss("references: 2 bounding_boxes: 2");
  CheckLayer(layer, {.bottoms = {scores(3), scores(2), scores(9), scores(3), labels}});
  CheckLayer(layer + " loss_param { normalize: true }", {.bottoms = {scores(14), scores(3), labels}});
}

TEST_ON_DEVICES(MILFrameLoss, DecodesAlikeOnAllPaths) {
  const StructureFile file;
  for (const int mode : {0, 1}) {
    CheckLayer(FrameLoss(Text("predict_only: true bounding_boxes: 2 mode: ", mode)),
               {.bottoms = {{.shape = {4, 14}}, {.shape = {4, 3}}}, .tops = 2, .has_gradient = false});
  }
}

TEST_ON_DEVICES(MILFrameLoss, CountsFramesWhenItKnowsNothing) {
  const StructureFile file;  // It allows 3 x 2 + 1 + 9 frames.
  EXPECT_THAT(Forward(FrameLoss(), Undecided({1, -1, -1})), Near({std::log(16.F)}));
  EXPECT_THAT(Forward(FrameLoss(), Undecided({0, -2, 1})), Near({std::log(16.F / 3)}));
}

TEST_ON_DEVICES(MILFrameLoss, SumsOutAnUnseenValueLikeAnUnknownOne) {
  const StructureFile file;
  EXPECT_EQ(Forward(FrameLoss(), Undecided({0, -3, 1})), Forward(FrameLoss(), Undecided({0, -2, 1})));
  EXPECT_EQ(Backward(FrameLoss(), Undecided({0, -3, 1}), {1}), Backward(FrameLoss(), Undecided({0, -2, 1}), {1}));
}

TEST_ON_DEVICES(MILFrameLoss, ReadsAllRolesFromOneBottom) {
  const StructureFile file;
  const Tensor verbs{{1, 3}, {0.5, -1, 2}};
  const Tensor labels{{1, 3}, {0, 2, 0}};
  const Given apart{.bottoms = {Counting({1, 3}), Counting({1, 2}, 4), Counting({1, 9}, 6), verbs, labels}};
  EXPECT_EQ(Forward(FrameLoss(), {.bottoms = {Counting({1, 14}), verbs, labels}}), Forward(FrameLoss(), apart));
}

TEST_ON_DEVICES(MILFrameLoss, TakesAStructureWithoutRoles) {
  const StructureFile file("raining 0 0\nsnowing 1 0\n");
  const Given given{.bottoms = {Filled({1, 2}, 0), {{1, 3}, {1, -1, -1}}}, .tops = 3};
  EXPECT_THAT(Backward(FrameLoss(), given, {1}), Near({0.5, -0.5}));
}

TEST_ON_DEVICES(MILFrameLoss, BreaksTiesByMode) {
  const StructureFile file("cutting 0 2 Tool 0 70 Place 1 2\n");
  const auto frame = [](int mode, std::int64_t boxes, const std::vector<int>& raised = {}) {
    Given given{.bottoms = {Filled({boxes, 72}, 0), Filled({boxes, 1}, 0)}, .tops = 2};
    for (const int i : raised) given.bottoms[0].values[i] = 200;
    return Forward(FrameLoss(Text("predict_only: true mode: ", mode, " bounding_boxes: ", boxes)), given);
  };
  for (const int boxes : {1, 2}) {
    EXPECT_THAT(frame(0, boxes), Near({0, 69, 1}));
    EXPECT_THAT(frame(1, boxes), Near({0, 0, 0}));
  }
  EXPECT_THAT(frame(1, 2, {40, 72 + 5}), Near({0, 40, 0})) << "the first of equally good boxes";
}

TEST_ON_DEVICES(MILFrameLoss, DoesNotHideNaN) {
  const StructureFile file;
  Given given = Undecided({1, -1, -1});
  given.bottoms[0].values[7] = NAN;
  EXPECT_TRUE(std::isnan(Forward(FrameLoss(), given).values[0]));
}

TEST_ON_DEVICES(MILFrameLoss, NamesABadLabel) {
  const StructureFile file;
  const auto error = [](const std::vector<float>& labels) {
    return ErrorOf([&] { Forward(FrameLoss(), Undecided(labels)); });
  };
  EXPECT_THAT(error({3, 0, 0}), Mentions({"layer \"layer\"", "verb 3 is outside 0..2", "frames.tab"}));
  EXPECT_THAT(error({-2, 0, 0}), Mentions({"verb -2 is outside 0..2"}));
  EXPECT_THAT(error({0, 2, 2}), Mentions({"value 2 is outside 0..1", "role \"Place\" of \"cutting\""}));
  EXPECT_THAT(error({2, -1, -1}), Mentions({"value -1 is outside 0..8", "role \"Agent\" of \"yawning\"", "use -2"}));
  EXPECT_THAT(error({0, 1e9, 0}), Mentions({"value 1e+09 is outside 0..2"}));
  EXPECT_THAT(error({0, NAN, 0}), Mentions({"nan is outside 0..2"}));
  EXPECT_THAT(Forward(FrameLoss(), Undecided({2, 8, 1e9})), Near({std::log(16.F)})) << "padding is not read";
}

TEST(MILFrameLoss, NamesBadFieldsAndShapes) {
  const StructureFile file;
  const std::vector<Shape> good = {{2, 14}, {2, 3}, {2, 3}};
  EXPECT_THAT(SetUpError("type: 'MILFrameLoss'", good), Mentions({"frame_loss_param.structure is missing"}));
  EXPECT_THAT(SetUpError(FrameLoss("mode: 2"), good), Mentions({"frame_loss_param.mode is 2"}));
  EXPECT_THAT(SetUpError(FrameLoss("bounding_boxes: 0"), good), Mentions({"frame_loss_param.bounding_boxes is 0"}));
  EXPECT_THAT(SetUpError(FrameLoss(), good, 2), Mentions({"it has 2 tops"}));
  EXPECT_THAT(SetUpError(FrameLoss(), {{2, 3}, {2, 2}, {2, 3}, {2, 3}}), Mentions({"it has 4 bottoms, but takes 5"}));
  EXPECT_THAT(SetUpError(FrameLoss(), {{2, 14}, {2, 4}, {2, 3}}), Mentions({"\"x1\" (2 x 4)", "3 verbs"}));
  EXPECT_THAT(SetUpError(FrameLoss(), {{2, 15}, {2, 3}, {2, 3}}), Mentions({"\"x0\" (2 x 15)", "14 an image"}));
  EXPECT_THAT(SetUpError(FrameLoss(), {{2, 3}, {2, 3}, {2, 9}, {2, 3}, {2, 3}}),
              Mentions({"\"x1\" (2 x 3)", "role \"Place\" of \"cutting\": 2 an image"}));
  EXPECT_THAT(SetUpError(FrameLoss("references: 2"), good), Mentions({"\"x2\" (2 x 3)", "6 an image"}));
}

TEST(MILFrameLoss, NamesTheFaultInAStructureFile) {
  const auto error = [](std::string_view text) {
    const StructureFile file(text);
    return SetUpError(FrameLoss(), {{1, 1}, {1, 1}, {1, 3}});
  };
  EXPECT_THAT(error("\n \n"), Mentions({"frames.tab", "lists no verb"}));
  EXPECT_THAT(error("a 0 0\n\nb 2 0"), Mentions({"frames.tab:3", "\"b\" has the index 2, but is number 1"}));
  EXPECT_THAT(error("a 0 1 Tool 1 5"), Mentions({"frames.tab:1", "role \"Tool\" has the index 1"}));
  EXPECT_THAT(error("a 0 2 Tool 0 5"), Mentions({"has 2 roles, but is followed by 3 fields"}));
  EXPECT_THAT(error("a 0 1 Tool 0 0"), Mentions({"\"Tool\" has 0 values"}));
  EXPECT_THAT(error("a 0 1 Tool 0 5x"), Mentions({"\"Tool\" has 5x values"}));
  EXPECT_THAT(error("a 0 1 Tool 0 99999999999"), Mentions({"has 99999999999 values"}));
  EXPECT_THAT(error("a,0,0"), Mentions({"the line has 1 field", "tabs or spaces"}));
  EXPECT_THAT(error("a 0 3 A 0 1 B 1 1 C 2 1"), Mentions({"maxlabels is 3", "frames.tab:1", "use 4 or more"}));
  const ScratchDir empty;
  EXPECT_THAT(SetUpError(FrameLoss(), {{1, 1}, {1, 1}, {1, 3}}), Mentions({"layer \"layer\"", "frames.tab"}));
}

TEST(MILFrameLoss, ReadsAStructureSavedOnWindows) {
  const StructureFile file("\uFEFFcutting\t0\t2\tTool\t0\t3 Place 1  2\t\r\n\r\nraining 1 0\r\nyawning 2 1 Agent 0 9");
  EXPECT_THAT(Forward(FrameLoss(), Undecided({1, -1, -1})), Near({std::log(16.F)}));
}

std::string FrameAccuracy(std::string_view fields = "") {
  return Text("type: 'StructureFrameAccuracy' structure_frame_accuracy_param { references: 1 maxlabels: 2 ",
              "total_verbs: 3 ", fields, " }");
}

Given Ranked(float true_verb, const std::vector<float>& scores) {
  return {.bottoms = {{{1, 2}, {true_verb, 5}}, {{1, 6}, {0, 5, 1, -1, 2, 1234567}}, {{1, 3}, scores}}, .tops = 7};
}

TEST_ON_DEVICES(StructureFrameAccuracy, AllPathsAgree) {
  CheckLayer("type: 'StructureFrameAccuracy' structure_frame_accuracy_param { maxlabels: 3 total_verbs: 40 topk: 3 }",
             {.bottoms = {{.shape = {37, 9}, .classes = 4}, {.shape = {37, 120}, .classes = 4}, {.shape = {37, 40}}},
              .tops = 7,
              .has_gradient = false});
}

TEST_ON_DEVICES(StructureFrameAccuracy, RanksTheLaterOfEqualScoresHigher) {
  EXPECT_THAT(Forward(FrameAccuracy(), Ranked(2, {1, 1, 1})), Near({1}));
  EXPECT_THAT(Forward(FrameAccuracy(), Ranked(1, {1, 1, 1})), Near({0}));
  EXPECT_THAT(Forward(FrameAccuracy("topk: 2"), Ranked(1, {1, 1, 1})), Near({1}));
  EXPECT_THAT(Forward(FrameAccuracy(), Ranked(2, {NAN, NAN, NAN})), Near({0}));
}

TEST_ON_DEVICES(StructureFrameAccuracy, AppendsTheBestFramesToAFile) {
  const ScratchDir scratch;
  const std::string layer = FrameAccuracy("topk: 2 mode: 1 outfile: 'new/frames.txt'");
  Forward(layer, Ranked(0, {-0.123456789F, -7, -7}));
  Forward(layer, Ranked(2, {0, 0.5, 0.25}));
  EXPECT_THAT(ErrorOf([&] { Forward(layer, Ranked(3, {0, 0, 0})); }), Mentions({"verb 3 is outside 0..2"}));
  EXPECT_EQ(ReadFile("new/frames.txt"), "0\t0\t5\t-0.123457\n0\t2\t1234567\t-7\n2\t1\t-1\t0.5\n2\t2\t1234567\t0.25\n");
  EXPECT_THAT(ErrorOf([&] { Forward(FrameAccuracy("mode: 1 outfile: 'new'"), Ranked(0, {0, 0, 0})); }),
              Mentions({"outfile \"new\" cannot be written"}));
}

TEST(StructureFrameAccuracy, KeepsATestOnOneRankIfItsPassesDependOnEachOther) {
  const ScratchDir scratch;
  const auto sharding = [](std::string_view fields) {
    return LayerNet(FrameAccuracy(fields), Ranked(0, {0, 0, 0}))->layers().back()->sharding();
  };
  EXPECT_EQ(sharding(""), Sharding::kAnyBatch);
  EXPECT_EQ(sharding("batch: 2"), Sharding::kInOrder);
  EXPECT_EQ(sharding("mode: 1 outfile: 'frames.txt'"), Sharding::kInOrder);
}

TEST(StructureFrameAccuracy, NamesBadFieldsAndShapes) {
  const std::vector<Shape> good = {{2, 2}, {2, 6}, {2, 3}};
  EXPECT_THAT(SetUpError(FrameAccuracy("topk: 4"), good, 7), Mentions({"topk is 4; use 1 to 3"}));
  EXPECT_THAT(SetUpError(FrameAccuracy("batch: 0"), good, 7), Mentions({"batch is 0"}));
  EXPECT_THAT(SetUpError(FrameAccuracy("mode: 1"), good, 7), Mentions({"outfile is missing"}));
  EXPECT_THAT(SetUpError(FrameAccuracy(), {{2, 2}, {2, 6}, {2, 4}}, 7), Mentions({"\"x2\" (2 x 4)", "3 an image"}));
  EXPECT_THAT(SetUpError(FrameAccuracy(), {{3, 2}, {2, 6}, {2, 3}}, 7), Mentions({"\"x0\" (3 x 2)", "for 2 images"}));
}

}  // namespace
}  // namespace framework::test
