#include <gflags/gflags.h>
#include <glog/logging.h>

#include <cmath>
#include <iostream>
#include <limits>
#include <sstream>
#include <utility>

#include "framework/core/units.hpp"
#include "framework/detector.hpp"
#include "framework/families/detection/report.hpp"
#include "framework/io/files.hpp"
#include "framework/io/model_files.hpp"
#include "framework/io/video.hpp"
#include "tools/cli/console.hpp"
#include "tools/cli/device_choice.hpp"
#include "tools/cli/flags.hpp"
#include "tools/cli/image_files.hpp"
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

// Prints the detections in an image or a frame, and draws them if that is asked for.
void Report(detection::Detector& detector, const detection::ClassNames& names, const fs::path& file, int frame,
            Image& image) {
  const std::vector<detection::Detection> detections = detector.Detect(image, static_cast<float>(FLAGS_threshold));
  LOG_IF(INFO, frame == 0) << file.string() << ": " << Plural(std::ssize(detections), "detection");
  for (const detection::Detection& detection : detections)
    std::cout << detection::JsonLine(file.string(), detection, names, frame) << '\n';
  std::cout.flush();
  if (!FLAGS_draw.empty()) detection::DrawDetections(detections, names, image);
}

void ReportVideo(detection::Detector& detector, const detection::ClassNames& names, const fs::path& file,
                 const fs::path& drawing) {
  VideoReader video(file);
  std::optional<VideoWriter> drawn;
  if (!drawing.empty()) drawn.emplace(drawing, video.frame_rate());
  int frames = 0;
  for (Image frame; video.Read(frame);) {
    Report(detector, names, file, ++frames, frame);
    if (drawn) drawn->Write(frame);
  }
  LOG(INFO) << file.string() << ": " << Plural(frames, "frame");
  if (drawn) drawn->Commit();
  video.RequireIntact();
}

void Detect(const Operands& operands) {
  const detection::Preprocessing preprocessing = PreprocessingFromFlags();
  ModelFiles model = FindModelFiles(FLAGS_model, FLAGS_weights);
  if (model.weights.empty()) throw Error("--weights is missing; give it, or a model's folder as --model");
  if (!FLAGS_labels.empty()) model.labels = FLAGS_labels;
  detection::LabelMap labels = model.labels.empty() ? detection::LabelMap{} : detection::ReadLabelMap(model.labels);
  const std::vector<fs::path> images = FindImages({operands.begin(), operands.end()});
  const auto drawings = FLAGS_draw.empty() ? std::vector<fs::path>(images.size()) : PrepareDrawings(images, FLAGS_draw);

  const detection::DetectorOptions options{.preprocessing = preprocessing,
                                           .least_score = static_cast<float>(FLAGS_threshold),
                                           .net = NetOptionsFromFlags(caffe::TEST),
                                           .preprocessing_file = model.preprocessing};
  ChooseDevice();
  LogPrecision(options.net.plan);
  detection::Detector detector = [&] {
    NetDefinition definition = ReadNet(model.net);
    const QuietLog quiet;
    return detection::Detector(std::move(definition), options);
  }();
  for (const std::string& file : SplitPaths(model.weights.string())) detector.LoadWeights(file);
  labels.FitTo(detector.num_classes());
  const detection::ClassNames names = labels.Utf8DisplayNames();

  Image image;
  fs::path clip;
  for (std::size_t i = 0; i < images.size(); ++i) {
    const fs::path& file = images[i];
    const bool is_video = HasVideoExtension(file);
    const fs::path own_clip = is_video ? file : file.parent_path();  // Each folder of images counts as one video.
    if (std::exchange(clip, own_clip) != own_clip || is_video) detector.net()->ResetState();
    if (is_video) {
      ReportVideo(detector, names, file, drawings[i]);
    } else {
      ReadImage(file, Colour::kBgr, image);
      Report(detector, names, file, 0, image);
      if (!drawings[i].empty()) WriteImage(drawings[i], image);
    }
  }
}

}  // namespace

Command DetectCommand() {
  return {.name = "detect",
          .summary = "Finds objects in images and videos",
          .usage = "--model MODEL [--weights FILE] [FLAGS] IMAGES...",
          .details =
              "MODEL is a net, or a folder that also holds its weights, class names and preprocessing.\n"
              "IMAGES are files, videos or folders. Each detection is printed as a line of JSON, with its box\n"
              "as [left, top, right, bottom] in pixels. The --mean and --scale are those of training, if the weights\n"
              "record them. An MXNet symbol gets mxnet-ssd's, and needs --input_height and --input_width.",
          .required_flags = {"model"},
          .optional_flags = WithNetFlags({"weights", "threshold", "labels", "draw", "mean", "scale", "rgb",
                                          "input_height", "input_width", "shape"}),
          .min_operands = 1,
          .max_operands = std::numeric_limits<std::size_t>::max(),
          .run_on = Detect};
}

}  // namespace framework::tools
