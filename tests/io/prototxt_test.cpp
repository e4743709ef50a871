#include <string>

#include "framework/definition.hpp"
#include "framework/kit/random.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/files.hpp"

namespace framework::test {
namespace {

constexpr char kNet[] = R"(name: "net"
layer { name: "first" type: "Input" top: "x" }
layer {
  name: "conv"
  type: "Convolution"
  bottom: ["x", "y"]
  convolution_param {
    stride: 1
    stride: 2
    weight_filler { type: "msra" }
  }
}
)";

std::string NetError(const std::string& text) {
  return ErrorOf([&] { ParseNet(text, "n"); });
}

// Returns the error for a layer that has the mistake on line 2, before its name.
std::string LayerError(const std::string& mistake) {
  return NetError("layer {\n" + mistake + "\n name: \"a\" type: \"T\"\n}\nlayer { name: \"b\" }");
}

TEST(Prototxt, KnowsTheLineOfEveryField) {
  const NetDefinition net = ParseNet(kNet, "net.prototxt");
  EXPECT_EQ(net.param.layer(1).convolution_param().stride(1), 2);
  const Origin layer = net.origin.Field("layer", 1);
  EXPECT_EQ(layer.file(), "net.prototxt");
  EXPECT_EQ(layer.line(), 3);
  EXPECT_EQ(layer.Field("bottom", 1).line(), 6);
  EXPECT_EQ(layer.Field("convolution_param.stride", 1).line(), 9);
  EXPECT_EQ(layer.Field("convolution_param.weight_filler.type").line(), 10);
  EXPECT_EQ(layer.Field("convolution_param.pad").line(), 7);
}

TEST(Prototxt, ReadsAFileFromWindows) {
  const ScratchDir dir;
  WriteFile("net.prototxt", "\uFEFF# A comment\r\nname: 'a'\r\n\r\nlayer { name: 'b' }\r\n");
  const NetDefinition net = ReadNet("net.prototxt");
  EXPECT_EQ(net.param.name(), "a");
  EXPECT_EQ(net.origin.Field("layer").line(), 4);
}

TEST(Prototxt, SuggestsFieldsAndValues) {
  EXPECT_EQ(LayerError("convolution_param { kernal_size\n: 3 }"),
            R"(n:2: layer "a" (T): unknown field "kernal_size" in convolution_param; did you mean "kernel_size"?)");
  EXPECT_EQ(LayerError("pooling_param { pool: AVG\n}"),
            R"(n:2: layer "a" (T): pooling_param.pool cannot be AVG; did you mean "AVE"?)");
  EXPECT_THAT(LayerError("phase: VALIDATION"), Mentions({"n:2:", "use one of TRAIN, TEST"}));
  EXPECT_THAT(LayerError("dropout_ratio: 0.5"), Mentions({"n:2:", "belongs inside dropout_param"}));
  EXPECT_THAT(LayerError("blobs_lr: 1"), Mentions({"n:2:", "lr_mult"}));
  EXPECT_THAT(LayerError("teleport_param { }"), Mentions({"n:2:", "\"teleport_param\"", "fork of Caffe"}));
  EXPECT_THAT(LayerError("poling_param { }"), Mentions({"did you mean \"pooling_param\""}));
}

TEST(Prototxt, ExplainsBadValues) {
  EXPECT_THAT(LayerError("convolution_param { pad: 1.5 }"), Mentions({"n:2:", "pad cannot be 1.5", "whole number"}));
  EXPECT_THAT(LayerError("convolution_param { pad: -1 }"), Mentions({"n:2:", "pad cannot be negative"}));
  EXPECT_THAT(LayerError("convolution_param { pad: 99999999999 }"), Mentions({"cannot be 99999999999"}));
  EXPECT_THAT(LayerError("convolution_param { bias_term: yes }"), Mentions({"cannot be yes", "true or false"}));
  EXPECT_THAT(LayerError("convolution_param { group: }"), Mentions({"convolution_param.group has no value"}));
  EXPECT_THAT(LayerError("convolution_param { group 2 }"), Mentions({"convolution_param.group has no \":\""}));
  EXPECT_THAT(LayerError("convolution_param { group: 1 group: 2 }"), Mentions({"n:2:", "group is given twice"}));
  EXPECT_THAT(LayerError("top: out"), Mentions({"n:2:", "top cannot be out", "in quotes"}));
  EXPECT_THAT(LayerError("phase: \"TEST\""), Mentions({"n:2:", "without quotes"}));
  EXPECT_THAT(NetError("layers { type: \"ReLU\" }"), Mentions({"n:1:", "\"layer\" in place of \"layers\""}));
}

TEST(Prototxt, ExplainsStrayCharacters) {
  EXPECT_THAT(LayerError("top: \u201Cx\u201D"), Mentions({"n:2: layer \"a\"", "curly quotation mark"}));
  EXPECT_THAT(LayerError("\u00A0top: 'x'"), Mentions({"n:2:", "no-break space"}));
  EXPECT_THAT(LayerError("top: \"x"), Mentions({"n:2:", "closing quote"}));
  EXPECT_THAT(LayerError(R"(top: "C:\data")"), Mentions({"n:2:", "backslash"}));
  EXPECT_THAT(LayerError("// note"), Mentions({"n:2:", "comment starts with #"}));
}

TEST(Prototxt, ExplainsUnbalancedBraces) {
  EXPECT_THAT(NetError("\nlayer { name: 'a'\n\n"), Mentions({"n:2: layer \"a\"", "file ends inside the layer"}));
  EXPECT_THAT(NetError("layer { name: 'a'\nlayer { name: 'b' }"), Mentions({"n:2: layer \"a\"", "layer of line 1"}));
  EXPECT_EQ(NetError("layer { name: 'a' }\n}"), "n:2: this \"}\" closes nothing; remove it");
}

TEST(Prototxt, RefusesEndlessNesting) {
  std::string text;
  for (int i = 0; i < 100'000; ++i) text += "layer {";
  EXPECT_THAT(NetError(text), Mentions({"n:1:", "close the layer"}));
}

TEST(Prototxt, RecognisesTheWrongFile) {
  const ScratchDir dir;
  WriteFile("net", kNet);
  WriteFile("solver", "net: 'net' base_lr: 0.1");
  WriteFile("weights", ReadNet("net").param.SerializeAsString());
  WriteFile("empty", "");
  WriteFile("page", "<html></html>");
  EXPECT_THAT(ErrorOf([] { ReadNet("solver"); }), Mentions({"solver: is a solver, not a net"}));
  EXPECT_THAT(ErrorOf([] { ReadSolver("net"); }), Mentions({"net: is a net, not a solver"}));
  EXPECT_THAT(ErrorOf([] { ReadNet("weights"); }), Mentions({"weights: is a binary file", "swapped"}));
  EXPECT_THAT(ErrorOf([] { ReadNet("empty"); }), Mentions({"empty: is empty"}));
  EXPECT_THAT(ErrorOf([] { ReadSolver("page"); }), Mentions({"page: is an HTML page"}));
  EXPECT_THAT(ErrorOf([] { ReadNet("."); }), Mentions({"is a folder"}));
}

TEST(Prototxt, AnyDamageGivesANetOrAnErrorWithALine) {
  constexpr std::string_view kCharacters = "{}<>[]:,;\"'\\#-.\n\t 1ax\xE2\x01";
  int refused = 0;
  for (int trial = 0; trial < 2000; ++trial) {
    RandomStream random(1, trial);
    std::string text = kNet;
    for (int edit = 0; edit <= trial % 3; ++edit) {
      text.replace(random.Below(std::ssize(text)), random.Below(4), 1, kCharacters[random.Below(kCharacters.size())]);
    }
    try {
      ParseNet(text);
    } catch (const Error& error) {
      ++refused;
      ASSERT_GE(error.line(), 1) << text;
      ASSERT_LE(error.line(), std::ranges::count(text, '\n') + 1) << text;
    }
  }
  EXPECT_GT(refused, 1000);
}

}  // namespace
}  // namespace framework::test
