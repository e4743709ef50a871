// Compares our results on published Darknet files with Darknet's.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <sstream>
#include <string>

#include "framework/families/darknet/yolo_detector.hpp"
#include "tests/support/devices.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/files.hpp"
#include "tests/support/log_capture.hpp"
#include "tests/support/process.hpp"
#include "tests/support/zoo.hpp"

namespace framework::test {
namespace {

constexpr char kFastest[] = "darknet/yolo-fastest-1.1";

TEST(DarknetZoo, EveryCfgBuildsAndSavesAFileOfDarknetsSize) {
  const auto folder = ZooPathOrSkip("darknet");
  if (!folder) return;
  const ScratchDir scratch;
  const LogCapture log;
  const std::map<std::string, std::uintmax_t> sizes = {
      {"yolov2-tiny-voc", 63'471'560},       {"yolov2-voc", 202'704'264},
      {"yolov3-tiny", 35'434'956},           {"yolov3", 248'007'048},
      {"yolov4-tiny", 24'251'276},           {"yolov4", 257'717'640},
      {"yolo_v3_tiny_pan_lstm", 83'554'036}, {"yolo_v3_spp_lstm", 230'009'048}};
  for (const auto& [name, size] : sizes) {
    const Net net(*folder / (name + ".cfg"), {.phase = caffe::TRAIN});
    Net(*folder / (name + ".cfg"), {.phase = caffe::TEST, .share_parameters_with = &net}).SaveWeights("net.weights");
    EXPECT_EQ(std::filesystem::file_size("net.weights"), size) << name;
  }
  EXPECT_THAT(log.Lines("no effect"), testing::IsEmpty());
}

// Darknet decodes JPEG with another library, which moves scores by up to 0.01 and boxes by up to 0.002.
TEST_ON_DEVICES(DarknetZoo, YoloFastestFindsWhatDarknetFinds) {
  const auto folder = ZooPathOrSkip(kFastest);
  if (!folder) return;
  std::map<std::pair<std::string, std::string>, std::vector<detection::Detection>> expected;
  std::istringstream table(ReadFile(*folder / "detections.tsv"));
  std::string line;
  for (std::getline(table, line); std::getline(table, line);) {
    std::istringstream row(line);
    std::vector<std::string> cells;
    for (std::string cell; std::getline(row, cell, '\t');) cells.push_back(cell);
    const auto number = [&](int i) { return std::stof(cells.at(i)); };
    expected[{cells[0], cells[1]}].push_back(
        {0, std::stoi(cells[2]), number(4), detection::Box::Around(number(5), number(6), number(7), number(8))});
  }
  ASSERT_EQ(expected.size(), 6);

  for (const auto& [key, detections] : expected) {
    Image image;
    ReadImage(*folder / key.first, Colour::kBgr, image);
    detection::Detector detector(
        *folder / "yolo-fastest-1.1.cfg", *folder / "yolo-fastest-1.1.weights",
        {.preprocessing = {.letter_box = key.second == "letterbox"}, .least_score = darknet::kUsualThreshold});
    const std::vector<detection::Detection> found = detector.DetectAll(image);
    EXPECT_EQ(found.size(), detections.size()) << key.first << ' ' << key.second;
    for (const detection::Detection& a : detections) {
      const auto is_same = [&](const detection::Detection& b) {
        return a.label == b.label && std::abs(a.score - b.score) <= 0.01 &&
               std::max({std::abs(a.box.centre_x() - b.box.centre_x()), std::abs(a.box.centre_y() - b.box.centre_y()),
                         std::abs(a.box.width() - b.box.width()), std::abs(a.box.height() - b.box.height())}) <= 0.002;
      };
      EXPECT_TRUE(std::ranges::any_of(found, is_same)) << key.first << ' ' << key.second << ' ' << a.score;
    }
  }
}

TEST_ON_DEVICES(DarknetZoo, YoloFastestScoresAsInDarknet) {
  const auto folder = ZooPathOrSkip(kFastest);
  if (!folder) return;
  const ScratchDir scratch;
  std::filesystem::create_directory_symlink(*folder, "zoo");
  const std::string command =
      Text("caffe darknet detector map zoo/samples.data zoo/yolo-fastest-1.1.cfg zoo/yolo-fastest-1.1.weights",
           CurrentDevice() == Device::kGpu ? " --gpu 0" : " --cpu");
  EXPECT_THAT(RunTool(command).out,
              Mentions({"person, ap = 100.00%", "bicycle, ap = 100.00%", "truck, ap = 100.00%", "= dog, ap = 100.00%",
                        "horse, ap = 75.24%", "unique_truth_count = 11", "or 5.94 %"}));
  EXPECT_THAT(RunTool(command + " -points 11").out, Mentions({"horse, ap = 74.81%"}));
}

}  // namespace
}  // namespace framework::test
