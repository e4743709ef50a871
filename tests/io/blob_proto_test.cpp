#include "framework/io/blob_proto.hpp"

#include <google/protobuf/text_format.h>

#include "tests/support/errors.hpp"
#include "tests/support/files.hpp"
#include "tests/support/tensor.hpp"

namespace framework::test {
namespace {

caffe::BlobProto Proto(const std::string& text) {
  caffe::BlobProto proto;
  EXPECT_TRUE(google::protobuf::TextFormat::ParseFromString(text, &proto));
  return proto;
}

TEST(BlobProto, OldShapesArePaddedOnTheLeft) {
  const caffe::BlobProto bias = Proto("num: 1 channels: 1 height: 1 width: 5");
  EXPECT_TRUE(ShapeMatches(bias, {5}));
  EXPECT_TRUE(ShapeMatches(bias, {1, 1, 1, 5}));
  EXPECT_FALSE(ShapeMatches(bias, {5, 1}));
  EXPECT_FALSE(ShapeMatches(bias, {1, 1, 1, 1, 5}));
  EXPECT_FALSE(ShapeMatches(Proto("shape { dim: [1, 1, 1, 5] }"), {5}));
}

TEST(BlobProto, SurvivesARoundTrip) {
  for (const Shape& shape : {Shape{2, 3}, Shape{}}) {
    Blob blob;
    SetValues(blob, Counting(shape));
    SetGradients(blob, Counting(shape, 10));
    caffe::BlobProto proto;
    ToProto(blob, proto, true);
    Blob copy;
    CopyFromProto(proto, copy);
    EXPECT_EQ(Values(copy), Counting(shape));
    EXPECT_EQ(Gradients(copy), Counting(shape, 10));
    ToProto(blob, proto);
    EXPECT_EQ(proto.diff_size(), 0);
  }
}

TEST(BlobProto, DoublesWinAndCountsAreChecked) {
  Blob blob;
  CopyFromProto(Proto("shape { dim: 2 } data: [7, 8] double_data: [1, 2]"), blob);
  EXPECT_THAT(ErrorOf([&] { CopyFromProto(Proto("shape { dim: 3 } data: 1"), blob); }),
              Mentions({"1 values", "needs 3"}));
  EXPECT_THAT(ErrorOf([&] { CopyFromProto(Proto("data: 1 diff: [1, 2]"), blob); }), Mentions({"2 diffs"}));
  EXPECT_EQ(Values(blob), Counting({2}));
}

TEST(BlobProto, ReadsAMeanFile) {
  const ScratchDir dir;
  const std::string mean = Proto("num: 1 channels: 2 height: 1 width: 2 data: [1, 2, 3, 4]").SerializeAsString();
  WriteFile("mean", mean);
  WriteFile("cut", mean.substr(0, mean.size() - 1));
  WriteFile("short", Proto("shape { dim: 2 } data: 1").SerializeAsString());
  Blob blob;
  ReadBlobFile("mean", blob);
  EXPECT_EQ(Values(blob), Counting({1, 2, 1, 2}));
  EXPECT_THAT(ErrorOf([&] { ReadBlobFile("cut", blob); }), Mentions({"cut: is truncated"}));
  EXPECT_THAT(ErrorOf([&] { ReadBlobFile("short", blob); }), Mentions({"short: ", "needs 2"}));
}

}  // namespace
}  // namespace framework::test
