// Tests the limits of docs/troubleshooting.md. Input beyond a limit is refused cheaply, and input within it works.
#include "framework/io/limits.hpp"

#include <zlib.h>

#include <cstdlib>
#include <string>

#include "framework/image.hpp"
#include "framework/io/prototxt.hpp"
#include "framework/io/weights.hpp"
#include "layer_test/nets.hpp"
#include "tests/support/devices.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/files.hpp"

namespace framework::test {
namespace {

using namespace std::string_literals;

std::string Repeat(std::string_view piece, int times) {
  std::string text;
  for (int i = 0; i < times; ++i) text += piece;
  return text;
}

TEST(Limits, LayersAreCountedBeforeTheyAreParsed) {
  const std::string most = Repeat("layers{layer{}}#layer{\n", kMaxLayers);
  EXPECT_NO_THROW(CheckLayerCount(most + "state{}", "net"));
  EXPECT_THAT(ErrorOf([&] { ParseNet("unknown: 1 " + most + "layer: [<>]", "net"); }),
              Mentions({"net:100001", "more than 100000 layers"}));
}

TEST(Limits, ANetInMemoryHasTheSameLimit) {
  NetDefinition net;
  for (int i = 0; i <= kMaxLayers; ++i) net.param.add_layer();
  EXPECT_THAT(ErrorOf([&] { const Net built(std::move(net)); }), Mentions({"more than 100000 layers"}));
}

TEST(Limits, AWeightsFileCannotHaveEndlessLayers) {
  const ScratchDir dir;
  WriteFile("w", Repeat("\x12\0"s, kMaxStoredItems + 1));
  EXPECT_THAT(ErrorOf([] { ReadWeights("w"); }), Mentions({"w: has more than 1000000 layers and blobs"}));
}

// Returns the file of a blank image, which compresses as well as its format allows.
std::string Blank(ImageFormat format, int side) {
  Image image;
  image.Reshape(1, side, side);
  return EncodeImage(image, format);
}

TEST(Limits, AnImageTakesNoMemoryThatItsFileCannotFill) {
  const std::string side = "\0\0\x75\x30"s;  // This is 30,000 in big-endian order.
  std::string png = Blank(ImageFormat::kPng, 8).replace(16, 8, side + side);
  const uLong checksum = crc32(0, reinterpret_cast<const Bytef*>(&png[12]), 17);
  for (int i = 0; i < 4; ++i) png[29 + i] = static_cast<char>(checksum >> (24 - 8 * i));
  std::string jpeg = Blank(ImageFormat::kJpeg, 8);
  jpeg.replace(jpeg.find("\xFF\xC0") + 5, 4, side.substr(2) + side.substr(2));
  const std::string reversed(side.rbegin(), side.rend());
  const std::string runs = Blank(ImageFormat::kBmp, 8).replace(18, 8, reversed + reversed).replace(30, 1, "\x01");

  for (const std::string& file : {png, jpeg, runs, "P5 30000 30000 255\n."s}) {
    Image image;
    EXPECT_THAT(ErrorOf([&] { DecodeImage(file, Colour::kBgr, image); }), Mentions({"damaged"}));
    EXPECT_EQ(image.values.capacity(), 0) << file.substr(0, 4);
  }
  for (const ImageFormat format : {ImageFormat::kPng, ImageFormat::kJpeg}) {
    Image image;
    DecodeImage(Blank(format, 1500), Colour::kGrey, image);
    EXPECT_EQ(image.values.size(), 1500 * 1500);
  }
}

TEST_ON_DEVICES(Limits, ABlobMayHaveMoreThanTwoBillionValues) {
  if (std::getenv("DEMITASSE_LARGE_TESTS") == nullptr) GTEST_SKIP() << "it needs 17 GB; set DEMITASSE_LARGE_TESTS=1";
  const auto net = MakeNet(InputLayer("x", {2049, 4, 512, 512}) + R"(
      layer { name: "relu" type: "ReLU" bottom: "x" top: "x" relu_param { negative_slope: -2 } }
      layer { name: "scale" type: "Scale" bottom: "x" top: "x" scale_param { filler { value: 3 } } }
      layer { name: "pool" type: "Pooling" bottom: "x" top: "y" pooling_param { global_pooling: true } })",
                           {.phase = caffe::TEST, .plan = {.forward_only = true}});
  ASSERT_GT(net->blob("x").count(), std::int64_t{1} << 31);
  net->blob("x").mutable_values().front() = 1;
  net->blob("x").mutable_values().back() = -5;
  net->Forward();
  Tensor expected = Filled({2049, 4, 1, 1}, 0);
  expected.values.front() = 3;
  expected.values.back() = 30;
  EXPECT_EQ(Values(net->blob("y")), expected);
}

}  // namespace
}  // namespace framework::test
