// Published detectors, unedited. MobileNet-SSD and Faster R-CNN come without weights.
#include "framework/families/detection/detection.hpp"

#include <set>

#include "framework/io/files.hpp"
#include "framework/solver.hpp"
#include "tests/support/files.hpp"
#include "tests/support/hdf5.hpp"
#include "tests/support/layers.hpp"
#include "tests/support/log_capture.hpp"
#include "tests/support/process.hpp"
#include "tests/support/zoo.hpp"

namespace framework::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;

std::string DeviceFlag() { return CurrentDevice() == Device::kGpu ? " --gpu 0" : " --cpu"; }

TEST_ON_DEVICES(DetectionZoo, FindsTheQrCodes) {
  const auto zoo = ZooPathOrSkip("ssd/wechat_qrcode");
  if (!zoo) return;
  const ScratchDir scratch;
  scratch.CopyContentsOf(*zoo);
  const std::string detect =
      "caffe detect --model detect.prototxt --weights detect.caffemodel --scale 1/255" + DeviceFlag();
  // These are the boxes that the SSD fork finds, in pixels.
  EXPECT_THAT(RunTool(detect + " one_code.png").out,
              testing::MatchesRegex(R"([^[]*0\.99[^[]*\[139\.9.?, 117\.5.?, 269\.6.?, 247\.[78].?\]\}.)"));
  const std::string two = RunTool(detect + " --input_height 256 --input_width 352 two_codes.png").out;
  EXPECT_THAT(
      two,
      ContainsRegex(R"(\[196\.2.?, 112\.2.?, 311\.3.?, 220\.1.?\].*\[31\.[34].?, 29\.1.?, 131\.5.?, 129\.[56].?\])"));
  EXPECT_EQ(std::ranges::count(RunTool(detect + " two_codes.png").out, '\n'), 2);
}

// The trunk's conformance case holds the outputs of the heads, which the rest of the net only rearranges.
TEST_ON_DEVICES(DetectionZoo, RunsTheWholeOfSlim320) {
  const auto zoo = ZooPathOrSkip("caffe/slim-320");
  if (!zoo) return;
  const Tensors recorded = ReadHdf5(*zoo / "slim-320-trunk.case.h5").arrays;
  Net net(*zoo / "slim-320.prototxt", {.plan = Planned()});
  net.LoadWeights(*zoo / "slim-320.caffemodel");
  SetValues(net.blob("input"), recorded.at("inputs/input"));
  net.Forward();

  Tensor boxes{{1, 4420, 4}, {}};
  Tensor scores{{1, 4420, 2}, {}};
  const std::set<std::string> score_heads = {"outputs/232", "outputs/278", "outputs/318", "outputs/350"};
  for (const auto& [name, head] : recorded) {
    if (!name.starts_with("outputs/")) continue;
    const std::int64_t area = head.shape[2] * head.shape[3];
    for (std::int64_t i = 0; i < std::ssize(head.values); ++i) {
      (score_heads.contains(name) ? scores : boxes)
          .values.push_back(head.values[i % head.shape[1] * area + i / head.shape[1]]);
    }
  }
  for (std::size_t i = 0; i < scores.values.size(); i += 2) {
    scores.values[i] = 1 / (1 + std::exp(scores.values[i + 1] - scores.values[i]));
    scores.values[i + 1] = 1 - scores.values[i];
  }
  EXPECT_TRUE(Agree(Values(net.blob("boxes")), boxes, 1e-4));
  EXPECT_TRUE(Agree(Values(net.blob("scores")), scores, 1e-4));
}

TEST_ON_DEVICES(DetectionZoo, DeploysMobileNetSsd) {
  const auto zoo = ZooPathOrSkip("ssd/mobilenet_ssd");
  if (!zoo) return;
  for (const char* file : {"deploy.prototxt", "voc/MobileNetSSD_deploy.prototxt"}) {
    Net net(*zoo / file, {.plan = Planned()});
    RandomizeParameters(net, 1);
    Parameter(net, "conv17_2_mbox_conf/1").mutable_values()[15] = 1e4;  // The first prior of the last map is a person.
    SetValues(net.blob("data"), Uniform({1, 3, 300, 300}, 2));
    net.Forward();
    const std::vector<detection::Detection> found = detection::ReadDetections(net.blob("detection_out"));
    EXPECT_TRUE(std::ranges::any_of(found, [](const detection::Detection& d) {
      return d.label == 15 && d.score > 0.99F;
    })) << file;
  }
}

TEST_ON_DEVICES(DetectionZoo, RunsFastAndFasterRcnn) {
  const auto zoo = ZooPathOrSkip("ssd/py_faster_rcnn/models/pascal_voc/VGG16");
  if (!zoo) return;
  for (const std::string folder : {"fast_rcnn", "faster_rcnn_end2end"}) {
    Net net(*zoo / folder / "test.prototxt",
            {.plan = {.keep = std::vector<std::string>{"rois"}, .forward_only = true}});
    Parameter(net, "cls_score/1").mutable_values()[3] = std::log(20.F);
    SetValues(net.blob("data"), Uniform({1, 3, 64, 96}, 1));
    if (folder == "fast_rcnn") {
      SetValues(net.blob("rois"), {{2, 5}, {0, 0, 0, 50, 40, 0, 20, 10, 95, 63}});
    } else {
      SetValues(net.blob("im_info"), {{1, 3}, {64, 96, 1}});
    }
    net.Forward();
    const std::int64_t regions = net.blob("rois").num();
    ASSERT_GT(regions, 1);
    EXPECT_EQ(net.blob("bbox_pred").shape(), (Shape{regions, 84}));
    EXPECT_NEAR(net.blob("cls_prob").values()[21 * (regions - 1) + 3], 0.5, 1e-5);
    if (folder == "fast_rcnn") continue;
    SetValues(net.blob("im_info"), {{1, 3}, {64, 96, 100}});  // No box is large enough.
    net.Forward();
    EXPECT_EQ(net.blob("cls_prob").shape(), (Shape{0, 21}));
  }
}

Outcome ConvertBccd(const std::filesystem::path& bccd, const char* split, const char* database) {
  std::string list;
  for (const ListLine& line : ReadList(bccd / "ImageSets/Main" / split)) {
    list += Text("JPEGImages/", line.text, ".jpg Annotations/", line.text, ".xml\n");
  }
  test::WriteFile("list.txt", list);
  return RunTool(Text("convert_annoset --anno_type detection --encoded --label_map_file ",
                      SourceDir() / "models/small_ssd/labelmap.prototxt", ' ', bccd, "/ list.txt ", database));
}

TEST(DetectionZoo, DropsTheTwoFlatBoxesOfBccd) {
  const auto bccd = ZooPathOrSkip("bccd");
  if (!bccd) return;
  const ScratchDir scratch;
  const Outcome outcome = ConvertBccd(*bccd, "trainval.txt", "db");
  EXPECT_THAT(outcome.err, Mentions({"00338.xml", "RBC box from (504, 337)", "00343.xml", "Wrote 292 records",
                                     "Stored 3941 boxes"}));
}

// This needs a GPU, because the net's batches of 24 would keep a CPU busy for too long.
TEST_ON_GPU(DetectionZoo, TrainsAndTestsMobileNetSsd) {
  const auto zoo = ZooPathOrSkip("ssd/mobilenet_ssd");
  const auto bccd = ZooPathOrSkip("bccd");
  if (!zoo || !bccd) return;
  const ScratchDir scratch;
  scratch.CopyContentsOf(*zoo);
  ConvertBccd(*bccd, "test.txt", "trainval_lmdb");
  std::filesystem::create_directory_symlink("trainval_lmdb", "test_lmdb");
  SolverDefinition definition = ReadSolver("voc/solver.prototxt");
  definition.param.set_test_iter(0, 2);
  Solver solver(definition, {.keep_all_blobs = false});
  solver.Step(2);
  const float first = solver.smoothed_loss();
  solver.Step(20);
  EXPECT_LT(solver.smoothed_loss(), first);
  const LogCapture log;
  solver.TestAll();
  EXPECT_THAT(log.Lines("Test net output"), testing::ElementsAre(HasSubstr("#0: detection_eval = ")));
}

}  // namespace
}  // namespace framework::test
