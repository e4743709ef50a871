#include <gflags/gflags.h>
#include <glog/logging.h>

#include <algorithm>
#include <cmath>
#include <iostream>
#include <limits>
#include <map>
#include <set>
#include <sstream>
#include <utility>

#include "framework/core/units.hpp"
#include "framework/detection/report.hpp"
#include "framework/io/files.hpp"
#include "framework/net/yolo_detector.hpp"
#include "tools/cli/console.hpp"
#include "tools/cli/device_choice.hpp"
#include "tools/cli/flags.hpp"
#include "tools/commands/commands.hpp"

DEFINE_double(threshold, 0.25, "the least score to report (default: 0.25)");
DEFINE_string(labels, "", "the classes' names: a label map, or one name a line from class 0 on");
DEFINE_string(draw, "", "a folder in which to write the pictures with their boxes");
DEFINE_string(mean, "", "what to subtract from the pixels: one value, or one for each channel with commas between");
DEFINE_string(scale, "1", "what to multiply them by then, such as 0.007843 or 1/255");
DEFINE_bool(rgb, false, "the net takes red first, rather than blue");
DEFINE_int32(input_height, 0, "the height to stretch the pictures to, if not the net's own");
DEFINE_int32(input_width, 0, "the width to stretch them to");

namespace framework::tools {
namespace {

namespace fs = std::filesystem;

// A number, or a quotient of two.
float ParseNumber(const char* flag, const std::string& text) {
  std::istringstream stream(text);
  float value = 0;
  float divisor = 1;
  stream >> value;
  if (!stream.eof() && stream.get() == '/') {
    stream >> divisor;
  } else if (!stream.eof()) {
    stream.setstate(std::ios::failbit);
  }
  if (stream.fail() || !stream.eof() || !std::isfinite(value / divisor)) {
    throw Error(Text("--", flag, " has \"", text, "\"; use a number, such as 127.5 or 1/255"));
  }
  return value / divisor;
}

Preprocessing PreprocessingFromFlags() {
  Preprocessing steps{.scale = ParseNumber("scale", FLAGS_scale),
                      .rgb = FLAGS_rgb,
                      .height = FLAGS_input_height,
                      .width = FLAGS_input_width};
  for (const std::string& value : SplitAtCommas(FLAGS_mean)) steps.mean.push_back(ParseNumber("mean", value));
  return steps;
}

// A folder stands for the pictures in it, in the order of their names.
std::vector<fs::path> FindPictures(const Operands& operands) {
  std::vector<fs::path> pictures;
  for (const fs::path operand : operands) {
    if (std::error_code ignored; !fs::is_directory(operand, ignored)) {
      pictures.push_back(operand);
      continue;
    }
    std::set<fs::path> found;
    for (const fs::path& path : fs::directory_iterator(operand)) {
      const bool hidden = path.filename().string().starts_with('.');
      if (!hidden && ImageFormatOfExtension(path.extension().string())) found.insert(path);
    }
    if (found.empty()) throw Error(Origin(operand.string()), "this folder has no JPEG, PNG, BMP or PPM picture");
    pictures.insert(pictures.end(), found.begin(), found.end());
  }
  return pictures;
}

fs::path DrawingOf(const fs::path& picture) {
  fs::path drawing = fs::path(FLAGS_draw) / picture.filename();
  if (!ImageFormatOfExtension(picture.extension().string())) drawing += ".png";
  return drawing;
}

// No drawing may take the place of a picture, or of another's drawing.
void PrepareDrawings(const std::vector<fs::path>& pictures) {
  const auto real = [](const fs::path& path) { return fs::weakly_canonical(fs::absolute(path)); };
  std::map<fs::path, fs::path> drawn_from;
  for (const fs::path& picture : pictures) {
    const fs::path& first = drawn_from.try_emplace(real(DrawingOf(picture)), picture).first->second;
    if (real(first) == real(picture)) continue;
    throw Error(Text("both ", first, " and ", picture, " would be drawn as ", DrawingOf(picture),
                     "; run them apart, with a --draw folder for each"));
  }
  for (const fs::path& picture : pictures) {
    if (drawn_from.contains(real(picture)))
      throw Error(Text("--draw would overwrite ", picture, "; name another folder"));
  }
  PrepareOutputFolder(DrawingOf(pictures.front()));
}

void Detect(const Operands& operands) {
  const Preprocessing steps = PreprocessingFromFlags();
  const ClassNames names = FLAGS_labels.empty() ? ClassNames{} : ReadLabelMap(FLAGS_labels).display_names;
  const std::vector<fs::path> pictures = FindPictures(operands);
  if (!FLAGS_draw.empty()) PrepareDrawings(pictures);

  NetOptions options = NetOptionsFromFlags(caffe::TEST);
  options.plan.forward_only = true;
  ChooseDevice();
  LogPrecision(options.plan);
  NetDefinition definition = ReadNet(FLAGS_model);
  darknet::AddDetectionOutput(definition, static_cast<float>(FLAGS_threshold));
  Net net = [&] {
    const QuietLog quiet;
    return Net(definition, options);
  }();
  LoadWeightsFromFlag(net);
  Detector detector(net, darknet::FeederFor(net, steps));

  Image picture;
  fs::path folder;
  for (const fs::path& file : pictures) {
    if (std::exchange(folder, file.parent_path()) != file.parent_path()) net.ResetState();  // Each is one video.
    ReadImage(file, Colour::kBgr, picture);
    const std::vector<Detection> detections = detector.Detect(picture, static_cast<float>(FLAGS_threshold));
    LOG(INFO) << file.string() << ": " << Plural(std::ssize(detections), "detection");
    for (const Detection& detection : detections) std::cout << JsonLine(file.string(), detection, names) << '\n';
    std::cout.flush();
    if (FLAGS_draw.empty()) continue;
    DrawDetections(detections, names, picture);
    WriteImage(DrawingOf(file), picture);
  }
}

}  // namespace

Command DetectCommand() {
  return {.name = "detect",
          .summary = "Finds objects in pictures",
          .usage = "--model FILE --weights FILE [FLAGS] PICTURES...",
          .details =
              "PICTURES are files or folders. Each detection goes to standard output as a line of JSON, with its box\n"
              "as [left, top, right, bottom] in pixels. Give the --mean and --scale that the net was trained with.",
          .required_flags = {"model", "weights"},
          .optional_flags =
              WithNetFlags({"threshold", "labels", "draw", "mean", "scale", "rgb", "input_height", "input_width"}),
          .least_operands = 1,
          .most_operands = std::numeric_limits<std::size_t>::max(),
          .run_on = Detect};
}

}  // namespace framework::tools
