#include <google/protobuf/text_format.h>

#include "framework/io/binary_proto.hpp"
#include "framework/io/solver_state.hpp"
#include "framework/io/weights.hpp"
#include "framework/kit/random.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/files.hpp"
#include "tests/support/hdf5.hpp"

namespace framework::test {
namespace {

using namespace std::string_literals;

std::string Wire(const std::string& text) {
  caffe::NetParameter net;
  EXPECT_TRUE(google::protobuf::TextFormat::ParseFromString(text, &net));
  return net.SerializeAsString();
}

// Encodes a protobuf field that holds a short string or message.
std::string Field(const std::string& tag, const std::string& bytes) {
  return tag + static_cast<char>(bytes.size()) + bytes;
}

Tensors Contents(const std::filesystem::path& file) {
  Tensors contents;
  for (const StoredLayer& layer : ReadWeights(file)) {
    for (const auto& [index, blob] : layer.blobs) {
      Tensor& tensor = contents[Text(layer.name, '/', index)] = Filled(blob.shape.axes, 0);
      blob.read(tensor.values);
    }
  }
  return contents;
}

std::string ReadError(const std::string& bytes) {
  WriteFile("w", bytes);
  return ErrorOf([] { ReadWeights("w"); });
}

TEST(WeightsFile, ReadsLayersOfEveryAge) {
  const ScratchDir dir;
  WriteFile("w", Wire(R"(layers { layer { name: "v0" blobs { num: 1 channels: 1 height: 1 width: 2 data: [1, 2] } } }
                         layers { name: "v1" type: RELU blobs { data: 1 } blobs { shape { dim: 1 } data: 2 } }
                         layer { name: "new" blobs { shape { dim: 2 } double_data: [3, 4] } })"));
  EXPECT_EQ(Contents("w"), (Tensors{{"v0/0", Counting({1, 1, 1, 2})},
                                    {"v1/0", Counting({})},
                                    {"v1/1", Counting({1}, 2)},
                                    {"new/0", Counting({2}, 3)}}));
}

TEST(WeightsFile, SkipsWhatForksMeanOtherwise) {
  const ScratchDir dir;
  const std::string unpacked = "\x2D\0\0\x80\x3F\x2D\0\0\0\x40"s;
  const std::string not_a_swish_param = Field("\x9A\x09", "\xFF\xFF\xFF");
  const std::string unknown_numbers = "\xF8\x7F\x05\xFD\x7F....\xF9\x7F........";
  const std::string blob = Field(":", Field(":", "\x08\x02") + unpacked);
  WriteFile("w", Field("\xA2\x06", not_a_swish_param + blob + unknown_numbers + Field("\n", "fc")) + unknown_numbers);
  EXPECT_EQ(Contents("w"), (Tensors{{"fc/0", Counting({2})}}));
}

TEST(WeightsFile, ReadsTheRawValuesOfNvcaffe) {
  const ScratchDir dir;
  const auto read = [](char type, const std::string& raw) {
    // These tags are those of the fields 7, 10 and 12.
    const std::string blob = Field(":", "\x08\x02") + 'P' + type + Field("b", raw);
    WriteFile("w", Field("\xA2\x06", Field("\n", "fc") + Field(":", blob)));
    return Contents("w").at("fc/0");
  };
  EXPECT_EQ(read(0, "\0\0\0\0\0\0\xF0\x3F\0\0\0\0\0\0\0\x40"s), Counting({2}));
  EXPECT_EQ(read(1, "\0\0\x80\x3F\0\0\0\x40"s), Counting({2}));
  EXPECT_EQ(read(2, "\0\x3C\0\x40"s), Counting({2}));
  EXPECT_EQ(read(2, "\xFF\xFB\x01\0"s), (Tensor{{2}, {-65504, 0x1p-24F}}));
  EXPECT_THAT(ErrorOf([&] { read(2, "\0\x3C"s); }), Mentions({"needs 2"}));
  EXPECT_THAT(ErrorOf([&] { read(3, "integers"); }), Mentions({"needs 2"}));
}

TEST(WeightsFile, RecognisesWhatIsNotWeights) {
  const ScratchDir dir;
  EXPECT_THAT(ReadError(""), Mentions({"w: is empty"}));
  EXPECT_THAT(ReadError("\n<!DOCTYPE html>"), Mentions({"w: is an HTML page"}));
  EXPECT_THAT(ReadError("version https://git-lfs.github.com/spec/v1"), Mentions({"Git LFS pointer", "git lfs pull"}));
  EXPECT_THAT(ReadError("name: \"net\""), Mentions({"w: is a text file", "swapped"}));
  EXPECT_THAT(ReadError("\x1F\x8B\x08"), Mentions({"unpack"}));
  for (const char* state : {"state", "state.h5"}) {
    WriteSolverState(state, {.iter = 3, .learned_net = "a.caffemodel"});
    EXPECT_THAT(ReadError(ReadFile(state)), Mentions({"solver state", ".caffemodel"}));
  }
}

TEST(WeightsFile, NoticesEveryTruncation) {
  const ScratchDir dir;
  const std::string whole = Wire(R"(layer { name: "fc" type: "T" blobs { shape { dim: 3 } data: [1, 2, 3] } })");
  for (std::size_t size = 2; size < whole.size(); ++size) {
    EXPECT_THAT(ReadError(whole.substr(0, size)), Mentions({"w: is truncated"})) << size;
  }
}

TEST(WeightsFile, AnyDamageGivesLayersOrAnError) {
  const ScratchDir dir;
  const std::string whole = Wire(R"(layers { layer { name: "a" blobs { num: 1 data: 1 } } }
                                    layer { name: "b" top: "t" blobs { shape { dim: 2 } data: [1, 2] } })");
  int refused = 0;
  for (int trial = 0; trial < 500; ++trial) {
    RandomStream random(1, trial);
    std::string bytes = whole;
    bytes[random.Below(std::ssize(bytes))] = static_cast<char>(random.Below(256));
    WriteFile("w", bytes);
    try {
      ReadWeights("w");
    } catch (const Error& error) {
      ++refused;
      ASSERT_EQ(error.file(), "w");
    }
  }
  EXPECT_GT(refused, 100);
}

TEST(WeightsFile, Hdf5KeepsAnyLayerName) {
  const ScratchDir dir;
  const std::vector<std::string> names = {"fc", "fc/bn", "fc/0", "block/1/conv", "", ".", "/top", "a//b", "end/"};
  std::vector<caffe::LayerParameter> params(names.size());
  std::vector<Blob> blobs(names.size());
  std::vector<LayerToSave> layers;
  Tensors expected;
  for (std::size_t i = 0; i < names.size(); ++i) {
    params[i].set_name(names[i]);
    SetValues(blobs[i], expected[names[i] + "/0"] = Counting({2}, i));
    layers.push_back({&params[i], {{&blobs[i]}}});
  }
  WriteHdf5Weights("w", layers, false);
  EXPECT_EQ(Contents("w"), expected);
  EXPECT_EQ(ReadHdf5("w").arrays.at("data/block/1/conv/0"), Counting({2}, 3));
}

TEST(WeightsFile, OverTwoGigabytesOffersHdf5) {
  const ScratchDir dir;
  const caffe::LayerParameter param;
  const Blob blob({1 << 29});  // Its values are never accessed, so they are never allocated.
  const std::vector<LayerToSave> layers = {{&param, {{&blob}}}};
  EXPECT_THAT(ErrorOf([&] { WriteCaffemodel("w", "", layers, false); }), Mentions({"w: ", "2 GB", "HDF5"}));
  EXPECT_TRUE(std::filesystem::is_empty("."));
  WriteFile("w", "\xA2\x06");
  std::filesystem::resize_file("w", kMaxProtoBytes + 1);
  EXPECT_THAT(ErrorOf([] { ReadWeights("w"); }), Mentions({"w: ", "2 GB"}));
}

}  // namespace
}  // namespace framework::test
