// Implements `detector map` and `detector test`. Their output has Darknet's wording, which users' scripts look for.
#include <glog/logging.h>

#include <algorithm>
#include <cmath>
#include <iomanip>
#include <iostream>
#include <iterator>
#include <sstream>

#include "framework/families/detection/report.hpp"
#include "framework/io/encoding.hpp"
#include "framework/io/files.hpp"
#include "framework/io/json.hpp"
#include "tools/cli/device_choice.hpp"
#include "tools/commands/darknet.hpp"

DEFINE_bool(ext_output, false, "print each detection's box too");
DEFINE_string(out, "", "a JSON file for the detections");

namespace framework::tools {
namespace {

std::string Fixed(double value, int decimals) { return Text(std::fixed, std::setprecision(decimals), value); }

double Ratio(std::int64_t part, std::int64_t whole) {
  return whole > 0 ? static_cast<double>(part) / static_cast<double>(whole) : 0;
}

detection::Detection InPixels(detection::Detection detection, const Image& image) {
  detection.box = detection::Scaled(detection.box, static_cast<float>(image.width), static_cast<float>(image.height));
  return detection;
}

void Print(const detection::Detection& detection, const detection::ClassNames& names) {
  std::cout << detection::NameOf(detection.label, names) << ": " << Fixed(100 * detection.score, 0) << '%';
  if (FLAGS_ext_output) {
    const auto field = [](const char* name, float value) { return Text(name, ": ", std::setw(4), Fixed(value, 0)); };
    const detection::Box& box = detection.box;
    std::cout << "\t(" << field("left_x", box.x1) << "   " << field("top_y", box.y1) << "   "
              << field("width", box.width()) << "   " << field("height", box.height()) << ')';
  }
  std::cout << '\n';
}

std::string FrameJson(std::size_t frame, const std::string& file, const std::vector<detection::Detection>& found,
                      const detection::ClassNames& names) {
  const auto rounded = [](float value) { return RoundToDecimals(value, 6); };
  Json objects = Json::array();
  for (const detection::Detection& detection : found) {
    const detection::Box& box = detection.box;
    const Json coordinates = {{"center_x", rounded(box.centre_x())},
                              {"center_y", rounded(box.centre_y())},
                              {"width", rounded(box.width())},
                              {"height", rounded(box.height())}};
    objects.push_back({{"class_id", detection.label},
                       {"name", detection::NameOf(detection.label, names)},
                       {"relative_coordinates", coordinates},
                       {"confidence", rounded(detection.score)}});
  }
  return Serialize({{"frame_id", frame}, {"filename", file}, {"objects", objects}});
}

std::vector<std::string> LinesOfStandardInput() {
  LOG(INFO) << "Reading the images' paths from standard input, one a line";
  std::istringstream input(DecodeText({std::istreambuf_iterator<char>(std::cin), {}}, Origin("standard input")));
  std::vector<std::string> lines;
  for (std::string line; std::getline(input, line);) {
    line.erase(line.find_last_not_of(" \t") + 1);
    if (!line.empty()) lines.emplace_back(Unquote(line));
  }
  if (lines.empty()) throw Error("there is no image; name one after the weights, or several on standard input");
  return lines;
}

std::vector<darknet::ClassResult> Evaluate(YoloNet& yolo, const std::vector<darknet::LabelledImage>& images) {
  yolo.detector().net()->ResetState();
  return darknet::Evaluate(yolo.detector(), images, yolo.classes(), static_cast<float>(FLAGS_iou_thresh),
                           static_cast<float>(FLAGS_thresh));
}

double AveragePrecision(const darknet::ClassResult& result) {
  return FLAGS_points == 0 ? result.curve.Envelope() : result.curve.AtPoints(FLAGS_points);
}

}  // namespace

double MeanAveragePrecision(YoloNet& yolo, const std::vector<darknet::LabelledImage>& images) {
  double mean = 0;
  for (const darknet::ClassResult& result : Evaluate(yolo, images)) mean += AveragePrecision(result) / yolo.classes();
  return mean;
}

double PrintScores(YoloNet& yolo, const std::vector<darknet::LabelledImage>& images) {
  const std::vector<darknet::ClassResult> results = Evaluate(yolo, images);
  double mean = 0;
  std::int64_t ground_truths = 0;
  std::int64_t true_positives = 0;
  std::int64_t false_positives = 0;
  for (int label = 0; label < yolo.classes(); ++label) {
    const darknet::ClassResult& result = results[label];
    const double precision = AveragePrecision(result);
    std::cout << "class_id = " << label << ", name = " << detection::NameOf(label, yolo.names())
              << ", ap = " << Fixed(100 * precision, 2) << "%   \t (TP = " << result.true_positives
              << ", FP = " << result.false_positives << ")\n";
    mean += precision / yolo.classes();
    ground_truths += result.curve.ground_truths();
    true_positives += result.true_positives;
    false_positives += result.false_positives;
  }
  const std::string at_threshold = " for conf_thresh = " + Fixed(FLAGS_thresh, 2);
  std::cout << " unique_truth_count = " << ground_truths << '\n'
            << at_threshold << ", precision = " << Fixed(Ratio(true_positives, true_positives + false_positives), 2)
            << ", recall = " << Fixed(Ratio(true_positives, ground_truths), 2)
            << ", F1-score = " << Fixed(Ratio(2 * true_positives, ground_truths + true_positives + false_positives), 2)
            << '\n'
            << at_threshold << ", TP = " << true_positives << ", FP = " << false_positives
            << ", FN = " << ground_truths - true_positives << '\n'
            << " mean average precision (mAP@" << Fixed(FLAGS_iou_thresh, 2) << ") = " << Fixed(mean, 6) << ", or "
            << Fixed(100 * mean, 2) << " %\n"
            << std::flush;
  return mean;
}

void ScoreDarknetDetector(const Operands& operands) {
  const darknet::DataFile data(operands[0]);
  ChooseDevice();
  YoloNet yolo(ReadNet(operands[1]), data, darknet::kScoringThreshold);
  yolo.detector().LoadWeights(operands[2]);
  yolo.detector().net()->RequireWeights();
  PrintScores(yolo, data.ReadValidImages(yolo.classes()));
}

void TestDarknetDetector(const Operands& operands) {
  const darknet::DataFile data(operands[0]);
  ChooseDevice();
  YoloNet yolo(ReadNet(operands[1]), data, static_cast<float>(FLAGS_thresh));
  yolo.detector().LoadWeights(operands[2]);
  yolo.detector().net()->RequireWeights();
  const detection::ClassNames json_names =
      FLAGS_out.empty() ? yolo.names() : data.ReadNames(yolo.classes()).Utf8Names();
  if (!FLAGS_out.empty()) PrepareOutputFolder(FLAGS_out);

  Image image;
  std::vector<detection::Detection> shown;
  std::vector<std::string> frames;
  for (const std::string& file : operands.size() > 3 ? Operands{operands[3]} : LinesOfStandardInput()) {
    ReadImage(file, Colour::kBgr, image);
    std::vector<detection::Detection> found = yolo.detector().DetectAll(image);
    std::erase_if(found, [](const detection::Detection& detection) { return !std::isfinite(detection.box.area()); });
    std::ranges::sort(found, {}, [](const detection::Detection& d) { return std::tuple(d.box.x1, d.label, d.score); });
    std::cout << file << ":\n";
    shown.clear();
    for (detection::Detection detection : found) {
      Print(InPixels(detection, image), yolo.names());
      detection.box = detection::Clamped(detection.box);
      shown.push_back(InPixels(detection, image));
    }
    frames.push_back(FrameJson(frames.size() + 1, file, found, json_names));
  }
  if (!FLAGS_out.empty()) WriteFile(FLAGS_out, SerializeArray(frames));
  detection::DrawDetections(shown, yolo.names(), image);
  WriteFile("predictions.jpg", EncodeImage(image, ImageFormat::kJpeg));
}

}  // namespace framework::tools
