// Covers what the conformance cases of MultiLabelImageData leave out: randomness, unusual files and errors.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "framework/image.hpp"
#include "tests/support/files.hpp"
#include "tests/support/layers.hpp"
#include "tests/support/log_capture.hpp"

namespace framework::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::Gt;
using testing::Lt;

// Writes one image of 24 x 20 pixels that has one box.
struct Files : ScratchDir {
  explicit Files(std::string_view list = "my image.jpeg 1 2 3 4\n", std::string_view boxes = "header\na,1,2,4,9\n") {
    WriteFile("my image.jpeg", ReadFile(SourceDir() / "tests/conformance/situation/pictures/verb2_1.jpg"));
    WriteFile("list.tab", list);
    WriteFile("boxes/my image.bb", boxes);
  }
};

std::unique_ptr<Net> Served(std::string_view fields, std::string_view transform = "",
                            const std::vector<std::string>& tops = {"data", "label", "rois"}) {
  auto net = MakeNet(LayerText(Text("type: 'MultiLabelImageData' transform_param { ", transform,
                                    " } multilabel_image_data_param { source: 'list.tab' bounding_box_folder: 'boxes/' "
                                    "references: 2 max_labels: 2 ",
                                    fields, " }"),
                               {}, tops));
  net->Forward();
  return net;
}

std::vector<float> Row(const Net& net, const char* name, std::int64_t row) {
  const auto values = net.blob(name).values().subspan(row * net.blob(name).count(1), net.blob(name).count(1));
  return {values.begin(), values.end()};
}

TEST_ON_DEVICES(MultiLabelImageData, MirrorsBoxesWithTheirImages) {
  const Files files;
  const std::vector<float> plain = Row(*Served("batch_size: 1 new_height: 12 new_width: 12"), "data", 0);
  const auto net = Served("batch_size: 20 new_height: 12 new_width: 12", "mirror: true");
  int mirrored = 0;
  for (int i = 0; i < 20; ++i) {
    const bool flipped = Row(*net, "data", i) != plain;
    mirrored += flipped ? 1 : 0;
    EXPECT_THAT(Row(*net, "rois", i), ElementsAre(i, flipped ? 7 : 1, 2, flipped ? 10 : 4, 9));
  }
  EXPECT_THAT(mirrored, AllOf(Gt(0), Lt(20)));
}

TEST(MultiLabelImageData, ResizesBoxesThatFollowTheirImage) {
  const Files files;
  Image image;
  ReadImage("my image.jpeg", Colour::kBgr, image);
  const std::string fields = Text("batch_size: 1 new_height: ", 2 * image.height, " new_width: ", 3 * image.width);
  EXPECT_THAT(Row(*Served(fields), "rois", 0), ElementsAre(0, 1, 2, 4, 9));
  EXPECT_THAT(Row(*Served(fields + " boxes_follow_image: true"), "rois", 0), ElementsAre(0, 3, 4, 14, 19));
}

TEST(MultiLabelImageData, DropsASlotInAllReferences) {
  const Files files;
  const auto net = Served("batch_size: 200 label_dropout: 0.25");
  int dropped = 0;
  for (int i = 0; i < 200; ++i) {
    dropped += Row(*net, "label", i)[1] == -2 ? 1 : 0;
    EXPECT_THAT(Row(*net, "label", i), testing::AnyOf(ElementsAre(1, 2, 3, 4), ElementsAre(1, -2, 3, -2)));
  }
  EXPECT_THAT(dropped, AllOf(Gt(25), Lt(75)));
  const Tensor first = Values(net->blob("label"));
  net->Forward();
  EXPECT_NE(Values(net->blob("label")), first);
  net->Seek(0);
  net->Forward();
  EXPECT_EQ(Values(net->blob("label")), first);
  EXPECT_THAT(Row(*Served("batch_size: 1 label_dropout: 1 ignore_zero: false"), "label", 0), testing::Each(-2));
}

TEST(MultiLabelImageData, ShufflesEachEpochAndSkips) {
  std::string list;
  for (int i = 0; i < 30; ++i) list += Text("my image.jpeg ", i, " 0 0 0\n");
  const Files files(list);
  const auto verbs = [](std::string_view fields, int from) {
    const auto net = Served(Text("batch_size: 60 ", fields));
    std::vector<float> served;
    for (int i = from; i < from + 30; ++i) served.push_back(Row(*net, "label", i)[0]);
    return served;
  };
  const std::vector<float> in_order = Counting({30}, 0).values;
  EXPECT_EQ(verbs("", 30), in_order);
  EXPECT_THAT(verbs("shuffle: true", 30),
              AllOf(testing::UnorderedElementsAreArray(in_order), testing::Ne(verbs("shuffle: true", 0))));
  EXPECT_THAT(verbs("rand_skip: 25", 0)[0], AllOf(Gt(0), Lt(25)));
}

TEST(MultiLabelImageData, ReadsFilesAsSpreadsheetsSaveThem) {
  const Files files("\uFEFFmy image.jpeg\t1\t2.0 \t3\t-1\t\r\n\r\n",
                    "\uFEFFname,x1,y1,x2,y2\r\n\"a, b\", 1.9 ,\"2\",4e0,9,0.75\r\n\r\n");
  const LogCapture log;
  const auto net = Served("batch_size: 3 n_bounding_boxes: 2 new_height: 10 new_width: 12");
  EXPECT_THAT(Row(*net, "label", 0), ElementsAre(1, 2, 3, -1));
  EXPECT_THAT(Row(*net, "rois", 4), ElementsAre(2, 1, 2, 4, 9));
  EXPECT_THAT(Row(*net, "rois", 5), ElementsAre(2, 0, 0, 11, 9));
  EXPECT_THAT(log.Lines("my image.bb has too few boxes"), testing::SizeIs(1));
}

TEST(MultiLabelImageData, NamesWhatIsWrong) {
  const auto error = [](std::string_view list, std::string_view boxes, std::string_view fields = "batch_size: 1") {
    const Files files(list, boxes);
    return ErrorOf([&] { Served(fields); });
  };
  constexpr char kList[] = "my image.jpeg 1 2 3 4";
  EXPECT_THAT(error("", ""), Mentions({"list.tab", "is empty"}));
  EXPECT_THAT(error("a.jpg 1 2 3 4\nb.jpg 1 2 3", ""), Mentions({"list.tab:2", "ends in 3"}));
  EXPECT_THAT(error("b.jpg 1 2 3 4", "", "batch_size: 1 n_bounding_boxes: 2"),
              Mentions({"bounding_box_folder", "b.bb"}));
  EXPECT_THAT(error("\nabsent.jpg 1 2 3 4", ""), Mentions({"list.tab:2", "absent.jpg"}));
  EXPECT_THAT(error(kList, "header\na,1,2,nan,4"), Mentions({"layer \"layer\"", "my image.bb:2", "x2 is \"nan\""}));
  EXPECT_THAT(error(kList, "header\na;1;2;3;4"), Mentions({"my image.bb:2", "name,x1,y1,x2,y2"}));
  EXPECT_THAT(error(kList, "", ""), Mentions({"batch_size is 0 or missing"}));
  EXPECT_THAT(error(kList, "", "batch_size: 1 label_dropout: 2"), Mentions({"label_dropout is 2"}));
  EXPECT_THAT(error(kList, "", "batch_size: 1 n_bounding_boxes: 0"), Mentions({"it has 3 tops, but takes 2"}));
}

}  // namespace
}  // namespace framework::test
