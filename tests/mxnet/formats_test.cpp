// MXNet's parameter files, records and lists.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <string>
#include <vector>

#include "framework/families/mxnet/params_file.hpp"
#include "framework/families/mxnet/records.hpp"
#include "framework/kit/random.hpp"
#include "tests/support/files.hpp"
#include "tests/support/layers.hpp"

namespace framework::test {
namespace {

using namespace std::string_literals;
using testing::HasSubstr;

std::filesystem::path Records() { return SourceDir() / "tests/conformance/mxnet/records"; }

TEST(MxnetParams, ComeBackAsTheyWereWritten) {
  for (int trial = 0; trial < 50; ++trial) {
    RandomStream random(1, trial);
    std::vector<Tensor> tensors(random.Below(4));
    std::vector<mxnet::StoredArray> arrays;
    for (Tensor& tensor : tensors) {
      Shape shape(1 + random.Below(4));
      for (std::int64_t& size : shape) size = 1 + random.Below(4);
      tensor = Uniform(shape, trial);
      arrays.push_back({.name = Text("arg:", arrays.size()),
                        .shape = shape,
                        .bytes = {reinterpret_cast<const char*>(tensor.values.data()), 4 * tensor.values.size()}});
    }
    const std::string bytes = mxnet::SerializeParams(arrays);
    const std::vector<mxnet::StoredArray> parsed = mxnet::ParseParams(bytes);
    ASSERT_EQ(parsed.size(), tensors.size());
    for (std::size_t i = 0; i < parsed.size(); ++i) {
      Tensor values = Filled(parsed[i].shape, 0);
      parsed[i].CopyTo(values.values);
      EXPECT_EQ(values, tensors[i]);
      EXPECT_EQ(parsed[i].name, arrays[i].name);
    }
    EXPECT_THAT(ErrorOf([&] { mxnet::ParseParams(bytes.substr(0, random.Below(std::ssize(bytes)))); }),
                HasSubstr("cut short"));
  }
}

std::unique_ptr<Net> RecordNet(const std::filesystem::path& source) {
  return LayerNet(Text(R"(type: "RecordData" record_data_param { batch_size: 4 source: ")", source, R"(" }
                          transform_param { rgb: true mean_value: [100, 0, 0] resize_param { height: 8 width: 8 } })"),
                  {.tops = 2, .phase = caffe::TEST});
}

TEST_ON_DEVICES(RecordData, ServesTheSameFromRecordsAndFromTheirList) {
  const auto net = RecordNet(Records() / "boxes.rec");
  const auto listed = RecordNet(Records() / "boxes.lst");
  net->Forward();
  listed->Forward();
  const Tensor boxes = Values(net->blob("y1"));
  ASSERT_EQ(boxes.shape, (Shape{1, 1, 7, 8}));
  // The last record is stored in two parts.
  EXPECT_THAT((Tensor{{8}, {boxes.values.end() - 8, boxes.values.end()}}),
              Near({3, 1, 0, 0.125, 0.5, 0.625, 0.875, 1}));
  EXPECT_TRUE(Agree(Values(listed->blob("y1")), boxes, 1e-6));
  // The first image has a red box in its middle.
  const Tensor pixels = Values(net->blob("y0"));
  EXPECT_NEAR(pixels.values[4 * 8 + 4], 155, 10);
  EXPECT_NEAR(pixels.values[2 * 64 + 4 * 8 + 4], 0, 10);
  EXPECT_TRUE(Agree(Values(listed->blob("y0")), pixels, 0.02));
}

TEST(RecordData, NamesTheDamage) {
  const ScratchDir scratch;
  const auto error_of = [](const char* file, const std::string& content) {
    test::WriteFile(file, content);
    return ErrorOf([&] { RecordNet(file)->Forward(); });
  };
  const std::string whole = test::ReadFile(Records() / "boxes.rec");
  EXPECT_THAT(error_of("a.rec", whole.substr(0, 1000)), Mentions({"a.rec", "cut short", "988"}));
  EXPECT_THAT(error_of("a.rec", whole + "trailing"), Mentions({"a.rec", "damaged at byte"}));
  EXPECT_THAT(error_of("a.rec", ""), HasSubstr("no record"));
  EXPECT_THAT(error_of("a.rec", std::string(whole).replace(1060, 600, 600, 'x')), Mentions({"a.rec", "record 1"}));
  EXPECT_THAT(error_of("a.lst", "0\t3\tcat.jpg\n1\t2\t5\t0\t10\t10\t50\t50\tdog.jpg\n"),
              Mentions({"a.lst:1", "lists no boxes", "a.lst:2", "fractions"}));
  EXPECT_THAT(error_of("a.lst", "0\t2\t5\t0\t0\t0\t1\t1\tgone.jpg\n"), Mentions({"a.lst:1", "gone.jpg"}));
}

}  // namespace
}  // namespace framework::test
