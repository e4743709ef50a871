// SituationEvaluate and its score, on an example that is small enough to work out by hand.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "framework/families/situation/situation_score.hpp"
#include "tests/support/files.hpp"
#include "tests/support/layers.hpp"

namespace framework::test {
namespace {

using testing::FloatEq;
using testing::HasSubstr;
using testing::Pair;

constexpr int kVerbs = 6;

struct Example {
  std::vector<float> labels;  // Two references of a verb and two values.
  int rank;                   // The true verb's, from 0.
  std::vector<float> predicted;
};

// Verb 0 has two roles and three images, and verb 1 has one role and one image.
std::vector<Example> Examples() {
  return {{{0, 0, 1, 0, 1, 0}, 0, {0, 0}},      // Each role agrees with another reference.
          {{0, -3, 1, 0, -3, 1}, 0, {0, 1}},    // Training has not seen the first role's noun, so that role is wrong.
          {{0, -3, 1, 0, 0, 1}, 4, {0, 1}},     // Here the second reference makes it right.
          {{1, 2, -1, 1, 2, -1}, 5, {2, -1}}};  // The role is right, but the verb is not among the best five.
}

std::map<std::string, float> Measures(std::size_t batch_size) {
  const ScratchDir scratch;
  // Two images have the values 0 and 1 of verb 0, which makes those common. One image has value 2 of verb 1, twice.
  WriteFile("train.tab", "a 0 0 1 0 0 1\nb 0 0 1 0 1 0\nc 1 2 -1 1 2 -1\n");
  const auto net = MakeNet(
      InputLayer("label", {1, 6}) + InputLayer("frames", {1, 3 * kVerbs}) + InputLayer("scores", {1, kVerbs}) +
      LayerText("type: 'SituationEvaluate' situation_evaluate_param { training_list: 'train.tab' rare_count: 1 }",
                {"label", "frames", "scores"}, {"outcomes"}));
  situation::SituationScore score;
  const std::vector<Example> examples = Examples();
  for (std::size_t first = 0; first < examples.size(); first += batch_size) {
    const auto batch = std::span(examples).subspan(first, std::min(batch_size, examples.size() - first));
    Tensor labels{{std::ssize(batch), 6}, {}};
    Tensor frames{{std::ssize(batch), 3 * kVerbs}, {}};
    Tensor scores{{std::ssize(batch), kVerbs}, {}};
    for (const Example& example : batch) {
      labels.values.insert(labels.values.end(), example.labels.begin(), example.labels.end());
      for (int verb = 0; verb < kVerbs; ++verb) {
        frames.values.insert(frames.values.end(),
                             {static_cast<float>(verb), example.predicted[0], example.predicted[1]});
        const int rank = (verb - static_cast<int>(example.labels[0]) + example.rank + kVerbs) % kVerbs;
        scores.values.push_back(static_cast<float>(-rank));
      }
    }
    SetValues(net->blob("label"), labels);
    SetValues(net->blob("frames"), frames);
    SetValues(net->blob("scores"), scores);
    score.AddBatch(*net);
  }
  std::map<std::string, float> measures;
  for (const OutputValue& line : score.Summarize()) measures[line.name] = line.value;
  return measures;
}

// Each figure is the mean of verb 0's and verb 1's. The second and the last image are rare.
TEST_ON_DEVICES(SituationEvaluate, AveragesOverVerbsWhateverTheBatchSize) {
  const std::map<std::string, double> expected = {
      {"top1-verb", (2. / 3 + 0) / 2},
      {"top1-value", (3. / 6 + 0) / 2},
      {"top1-value-all", (1. / 3 + 0) / 2},
      {"top5-verb", (3. / 3 + 0) / 2},
      {"top5-value", (5. / 6 + 0) / 2},
      {"top5-value-all", (2. / 3 + 0) / 2},
      {"gold-value", (5. / 6 + 1) / 2},
      {"gold-value-all", (2. / 3 + 1) / 2},
      {"mean", 45. / 12 / 8},
      {"rare-top1-verb", (1. + 0) / 2},
      {"rare-top1-value", (1. / 2 + 0) / 2},
      {"rare-top1-value-all", 0},
      {"rare-top5-verb", (1. + 0) / 2},
      {"rare-top5-value", (1. / 2 + 0) / 2},
      {"rare-top5-value-all", 0},
      {"rare-gold-value", (1. / 2 + 1) / 2},
      {"rare-gold-value-all", (0. + 1) / 2},
      {"rare-mean", 2.75 / 8},
  };
  for (const std::size_t batch_size : {1, 3, 4}) {
    const std::map<std::string, float> measures = Measures(batch_size);
    EXPECT_EQ(measures.size(), expected.size());
    for (const auto& [name, value] : expected) {
      EXPECT_THAT(measures, testing::Contains(Pair(name, FloatEq(static_cast<float>(value))))) << batch_size;
    }
  }
}

TEST(SituationEvaluate, NamesBadFieldsShapesAndValues) {
  const auto error = [](const char* fields, std::int64_t labels, float verb, float score) {
    const Given given{.bottoms = {Filled({1, labels}, verb), Filled({1, 6}, 0), Filled({1, 2}, score)}};
    return ErrorOf(
        [&] { Forward(Text("type: 'SituationEvaluate' situation_evaluate_param { ", fields, " }"), given); });
  };
  EXPECT_THAT(error("", 4, 0, 0), HasSubstr("do not go together"));
  EXPECT_THAT(error("", 3, 2, 0), HasSubstr("verb 2 is outside 0..1"));
  EXPECT_THAT(error("", 3, 0, NAN), HasSubstr("score is NaN"));
  EXPECT_THAT(error("rare_count: 3", 3, 0, 0), HasSubstr("needs a training_list"));
  EXPECT_THAT(error("training_list: 'absent.tab'", 3, 0, 0), HasSubstr("absent.tab"));
}

}  // namespace
}  // namespace framework::test
