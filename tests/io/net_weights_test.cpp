#include "layer_test/nets.hpp"
#include "tests/support/devices.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/files.hpp"
#include "tests/support/hdf5.hpp"
#include "tests/support/log_capture.hpp"

namespace framework::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

std::string Dense(const std::string& name, const std::string& settings = "num_output: 2",
                  const std::string& params = "") {
  static int tops = 0;
  return Text("layer { name: '", name, "' type: 'InnerProduct' bottom: 'x' top: 'y", tops++, "' ", params,
              " inner_product_param { ", settings, " } }\n");
}

std::vector<Tensor> AllParameters(const Net& net) {
  std::vector<Tensor> values;
  for (const auto& layer : net.layers()) {
    for (const auto& blob : layer->blobs()) values.push_back(Values(*blob));
  }
  return values;
}

std::unique_ptr<Net> Fresh(const std::string& layers) { return MakeNet(InputLayer("x", {1, 3}) + layers); }

// Builds a net, gives each of its parameters distinct values, and saves them.
std::unique_ptr<Net> Saved(const std::string& layers, const std::filesystem::path& file) {
  std::unique_ptr<Net> net = Fresh(layers);
  float first = 0;
  for (const auto& layer : net->layers()) {
    for (const auto& blob : layer->blobs()) SetValues(*blob, Counting(blob->shape(), first += 100));
  }
  net->SaveWeights(file);
  return net;
}

class NetWeights : public testing::TestWithParam<const char*> {
  ScratchDir dir_;
};

TEST_P(NetWeights, SurviveSharingSlashesAndNamesakes) {
  const std::string layers = Dense("b", "num_output: 2", "param { name: 'w' }") + Dense("head/fc") + Dense("twin") +
                             Dense("twin", "num_output: 4") + Dense("a", "num_output: 2", "param { name: 'w' }");
  const auto saved = Saved(layers, GetParam());
  std::filesystem::rename(GetParam(), "moved");
  const auto net = Fresh(layers);
  EXPECT_THAT(net->LoadWeights("moved").loaded, ElementsAre("b", "head/fc", "twin", "twin", "a"));
  EXPECT_EQ(AllParameters(*net), AllParameters(*saved));
}

TEST_P(NetWeights, AreMatchedByNameAndReported) {
  const auto saved = Saved(Dense("old") + Dense("kept"), GetParam());
  const auto net = Fresh(Dense("kept") + Dense("new", "num_output: 2 weight_filler { value: 7 }"));
  const LogCapture log;
  EXPECT_THAT(net->LoadWeights(GetParam()),
              testing::FieldsAre(ElementsAre("kept"), ElementsAre("new"), ElementsAre("old"), 0, testing::_));
  EXPECT_EQ(Values(Parameter(*net, "kept/1")), Values(Parameter(*saved, "kept/1")));
  EXPECT_EQ(Values(Parameter(*net, "new/0")), Filled({2, 3}, 7));
  EXPECT_THAT(log.Lines(),
              ElementsAre(Mentions({"Loaded 1 layer", "\"kept\""}), Mentions({"initial values", "\"new\""}),
                          Mentions({"Ignored 1 layer", "\"old\""})));
}

TEST_P(NetWeights, ReachTheLayersThatShareThem) {
  constexpr char kShared[] = "param { name: 'w' } param { name: 'b' }";
  Saved(Dense("left"), GetParam());
  const auto net = Fresh(Dense("right", "num_output: 2", kShared) + Dense("left", "num_output: 2", kShared));
  EXPECT_THAT(net->LoadWeights(GetParam()).left_alone, IsEmpty());
  EXPECT_EQ(Values(Parameter(*net, "right/0")), Counting({2, 3}, 100));
}

TEST_P(NetWeights, AMismatchChangesNothing) {
  Saved(Dense("a") + Dense("b") + Dense("c", "num_output: 2 bias_term: false"), GetParam());
  const auto error = [](const std::string& last) {
    const auto net = Fresh(Dense("a") + last);
    std::string message = ErrorOf([&] { net->LoadWeights(GetParam()); });
    EXPECT_EQ(Values(Parameter(*net, "a/0")), Filled({2, 3}, 0));
    return message;
  };
  EXPECT_THAT(error(Dense("b", "num_output: 5")),
              Mentions({"net.prototxt:3: layer \"b\"", "5 x 3", "2 x 3", GetParam()}));
  EXPECT_THAT(error(Dense("b", "num_output: 2 bias_term: false")), Mentions({"\"b\"", "1 parameter blob, but 2"}));
  EXPECT_THAT(error(Dense("c")), Mentions({"\"c\"", "2 parameter blobs, but 1"}));
}

TEST_P(NetWeights, MustMatchALayerIfTheNetHasParameters) {
  Saved(Dense("theirs"), GetParam());
  EXPECT_THAT(ErrorOf([] { Fresh(Dense("ours"))->LoadWeights(GetParam()); }),
              Mentions({GetParam(), "matches no layer", "\"theirs\"", "\"ours\""}));
  EXPECT_THAT(Fresh("")->LoadWeights(GetParam()).ignored, ElementsAre("theirs"));
}

INSTANTIATE_TEST_SUITE_P(Formats, NetWeights, testing::Values("a.caffemodel", "a.caffemodel.h5"));

TEST_ON_DEVICES(SavedWeights, HaveCaffesLayout) {
  const ScratchDir dir;
  const auto net = Saved(
      Dense("a", "num_output: 2", "param { name: 'w' }") + Dense("b", "num_output: 2", "param { name: 'w' }"), "plain");
  net->Forward();
  caffe::NetParameter proto;
  ASSERT_TRUE(proto.ParseFromString(ReadFile("plain")));
  ASSERT_EQ(proto.layer_size(), 4);
  EXPECT_EQ(proto.layer(1).type(), "Split");
  EXPECT_THAT(proto.layer(3).blobs(0).data(), ElementsAre(300, 301, 302, 303, 304, 305));
  EXPECT_EQ(proto.layer(3).blobs(0).diff_size(), 0);

  SetGradients(Parameter(*net, "b/1"), Counting({2}));
  net->SaveWeights("diffs", {.format = "hdf5", .with_diffs = true});
  const Tensors arrays = ReadHdf5("diffs").arrays;
  EXPECT_EQ(arrays.at("data/a/0"), Counting({2, 3}, 300));
  EXPECT_FALSE(arrays.contains("data/b/0"));
  EXPECT_EQ(arrays.at("diff/b/1"), Counting({2}));
}

TEST(SavedWeights, TooFewValuesNameTheLayer) {
  const ScratchDir dir;
  Saved(Dense("a"), "w");
  caffe::NetParameter proto;
  ASSERT_TRUE(proto.ParseFromString(ReadFile("w")));
  proto.mutable_layer(1)->mutable_blobs(0)->mutable_data()->RemoveLast();
  WriteFile("short", proto.SerializeAsString());
  EXPECT_THAT(ErrorOf([] { Fresh(Dense("a"))->LoadWeights("short"); }), Mentions({"\"a\"", "short", "5 values"}));
}

}  // namespace
}  // namespace framework::test
