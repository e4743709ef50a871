#include <gflags/gflags.h>
#include <glog/logging.h>

#include <algorithm>
#include <cmath>
#include <iostream>
#include <limits>
#include <map>
#include <optional>
#include <set>
#include <sstream>
#include <utility>

#include "framework/core/units.hpp"
#include "framework/detector.hpp"
#include "framework/families/detection/report.hpp"
#include "framework/io/files.hpp"
#include "framework/io/foreign_formats.hpp"
#include "tools/cli/console.hpp"
#include "tools/cli/device_choice.hpp"
#include "tools/cli/flags.hpp"
#include "tools/commands/commands.hpp"

DEFINE_double(threshold, 0.25, "the least score to report (default: 0.25)");
DEFINE_string(labels, "", "the classes' names: a label map, or one name a line from class 0 on");
DEFINE_string(draw, "", "a folder in which to write the images with their boxes");
DEFINE_string(mean, "", "what to subtract from the pixels: one value, or one for each channel with commas between");
DEFINE_string(scale, "1", "what to multiply them by then, such as 0.007843 or 1/255");
DEFINE_bool(rgb, false, "the net takes red first, rather than blue");
DEFINE_int32(input_height, 0, "the height to stretch the images to, if not the net's own");
DEFINE_int32(input_width, 0, "the width to stretch them to");

namespace framework::tools {
namespace {

namespace fs = std::filesystem;

// Parses a number, or a quotient of two numbers such as 1/255.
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

detection::Preprocessing PreprocessingFromFlags() {
  detection::Preprocessing preprocessing{.rgb = FLAGS_rgb, .height = FLAGS_input_height, .width = FLAGS_input_width};
  if (IsGiven("scale")) preprocessing.scale = ParseNumber("scale", FLAGS_scale);
  for (const std::string& value : SplitAtCommas(FLAGS_mean)) preprocessing.mean.push_back(ParseNumber("mean", value));
  return preprocessing;
}

// An image in a format that cannot be read counts too, so that it gets an error instead of being passed over.
bool IsImage(const fs::path& file) {
  if (std::error_code ignored; !fs::is_regular_file(file, ignored)) return false;
  if (ImageFormatOfExtension(file.extension().string())) return true;
  std::string head;
  InputFile(file).Read(kHeadBytes, head);
  const std::optional<ForeignFormat> format = ForeignFormatOf(head);
  return format && format->kind == ForeignFormat::Kind::kImage;
}

// A folder stands for the images in it, in the order of their names.
std::vector<fs::path> FindImages(const Operands& operands) {
  std::vector<fs::path> images;
  for (const fs::path operand : operands) {
    if (std::error_code ignored; !fs::is_directory(operand, ignored)) {
      images.push_back(operand);
      continue;
    }
    std::set<fs::path> found;
    for (const fs::path& path : fs::directory_iterator(operand)) {
      const bool hidden = path.filename().string().starts_with('.');
      if (!hidden && IsImage(path)) found.insert(path);
    }
    if (found.empty()) throw Error(Origin(operand.string()), "this folder has no image");
    images.insert(images.end(), found.begin(), found.end());
  }
  return images;
}

fs::path DrawingOf(const fs::path& image) {
  fs::path drawing = fs::path(FLAGS_draw) / image.filename();
  const std::optional<ImageFormat> format = ImageFormatOfExtension(image.extension().string());
  if (!format || !CanEncode(*format)) drawing += ".png";
  return drawing;
}

// Checks that no drawing would overwrite an input image or another drawing, and creates the output folder.
void PrepareDrawings(const std::vector<fs::path>& images) {
  const auto real = [](const fs::path& path) { return fs::weakly_canonical(fs::absolute(path)); };
  std::map<fs::path, fs::path> drawn_from;
  for (const fs::path& image : images) {
    const fs::path& first = drawn_from.try_emplace(real(DrawingOf(image)), image).first->second;
    if (real(first) == real(image)) continue;
    throw Error(Text("both ", first, " and ", image, " would be drawn as ", DrawingOf(image),
                     "; run them apart, with a --draw folder for each"));
  }
  for (const fs::path& image : images) {
    if (drawn_from.contains(real(image))) throw Error(Text("--draw would overwrite ", image, "; name another folder"));
  }
  PrepareOutputFolder(DrawingOf(images.front()));
}

void Detect(const Operands& operands) {
  const detection::Preprocessing preprocessing = PreprocessingFromFlags();
  detection::LabelMap labels = FLAGS_labels.empty() ? detection::LabelMap{} : detection::ReadLabelMap(FLAGS_labels);
  const std::vector<fs::path> images = FindImages(operands);
  if (!FLAGS_draw.empty()) PrepareDrawings(images);

  const detection::DetectorOptions options{.preprocessing = preprocessing,
                                           .least_score = static_cast<float>(FLAGS_threshold),
                                           .net = NetOptionsFromFlags(caffe::TEST)};
  ChooseDevice();
  LogPrecision(options.net.plan);
  detection::Detector detector = [&] {
    NetDefinition definition = ReadNet(FLAGS_model);
    const QuietLog quiet;
    return detection::Detector(std::move(definition), options);
  }();
  for (const std::string& file : SplitPaths(FLAGS_weights)) detector.LoadWeights(file);
  labels.FitTo(detector.num_classes());
  const detection::ClassNames names = labels.Utf8DisplayNames();

  Image image;
  fs::path folder;
  for (const fs::path& file : images) {
    if (std::exchange(folder, file.parent_path()) != file.parent_path())
      detector.net()->ResetState();  // Each folder is one video.
    ReadImage(file, Colour::kBgr, image);
    const std::vector<detection::Detection> detections = detector.Detect(image, static_cast<float>(FLAGS_threshold));
    LOG(INFO) << file.string() << ": " << Plural(std::ssize(detections), "detection");
    for (const detection::Detection& detection : detections)
      std::cout << detection::JsonLine(file.string(), detection, names) << '\n';
    std::cout.flush();
    if (FLAGS_draw.empty()) continue;
    detection::DrawDetections(detections, names, image);
    WriteImage(DrawingOf(file), image);
  }
}

}  // namespace

Command DetectCommand() {
  return {.name = "detect",
          .summary = "Finds objects in images",
          .usage = "--model FILE --weights FILE [FLAGS] IMAGES...",
          .details =
              "IMAGES are files or folders. Each detection goes to standard output as a line of JSON, with its box\n"
              "as [left, top, right, bottom] in pixels. The --mean and --scale are those of training, if the weights\n"
              "record them.",
          .required_flags = {"model", "weights"},
          .optional_flags =
              WithNetFlags({"threshold", "labels", "draw", "mean", "scale", "rgb", "input_height", "input_width"}),
          .min_operands = 1,
          .max_operands = std::numeric_limits<std::size_t>::max(),
          .run_on = Detect};
}

}  // namespace framework::tools
