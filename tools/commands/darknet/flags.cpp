#include "tools/commands/darknet/flags.hpp"

#include <glog/logging.h>

#include <algorithm>
#include <cctype>
#include <cstdio>

#include "framework/families/darknet/yolo_detector.hpp"
#include "framework/io/files.hpp"
#include "tools/cli/flags.hpp"

DEFINE_double(thresh, framework::darknet::kUsualThreshold, "the score above which a detection is shown or counted");
DEFINE_double(nms, framework::darknet::kNmsThreshold, "the overlap above which the weaker of two boxes is dropped");
DEFINE_string(skipclasses, "", "classes to leave out of the detections, as in 2,5-8");
DEFINE_double(iou_thresh, 0.5, "map: the IoU with the ground truth that a detection has to exceed");
DEFINE_int32(points, 0, "map: the recalls to average over: 11 as in VOC 2007, 101 as in COCO, 0 for the whole area");
DEFINE_bool(letter_box, false, "keep the images' proportions when detecting, whatever the cfg says");
DEFINE_bool(ext_output, false, "print each detection's box too");
DEFINE_string(out, "", "test: a JSON file for the detections; valid: the start of the result files' names");
DEFINE_bool(save_labels, false, "test: write each image's detections as its label file, over any that is there");
DEFINE_string(out_filename, "", "demo: a video file for the frames with their boxes");
DEFINE_string(prefix, "", "demo: write each frame as PREFIX_00000001.jpg and so on");
DEFINE_string(json_file_output, "", "demo: a JSON file for the detections");
DEFINE_bool(dontdraw_bbox, false, "demo: neither draw nor print the boxes");
DEFINE_int32(time_limit_sec, 0, "demo: stop after this many seconds");
DEFINE_bool(benchmark, false, "demo: repeat the first frame until stopped");
DEFINE_int32(c, 0, "demo: the camera to use if no video is named");
DEFINE_bool(map, false, "train: score the valid list now and then, and keep the best weights");
DEFINE_int32(mAP_epochs, 4, "train: the epochs between two scores");
DEFINE_bool(topk, false, "classifier train: score the valid list every two epochs");
DEFINE_bool(clear, false, "train: start at iteration 0, however many images the weights have seen");
DEFINE_int32(saveweights, 0, "train: the iterations between two numbered weights files");
DEFINE_string(chart, "", "train: an earlier chart.png to go on drawing in");
DEFINE_bool(show_imgs, false, "train: write every augmented image as aug_N.jpg");
DEFINE_int32(random_seed, -1, "makes training repeatable");
DEFINE_int32(num_of_clusters, 5, "calc_anchors: the number of anchors");
DEFINE_int32(width, 0, "calc_anchors: the width of the net's input");
DEFINE_int32(height, 0, "calc_anchors: its height");
DEFINE_int32(t, 0, "classifier predict: the number of classes to print");
DEFINE_string(gpus, "", "Darknet's name for --gpu");
DEFINE_string(i, "", "its other name for --gpu");
DEFINE_bool(nogpu, false, "Darknet's name for --cpu");
DEFINE_string(log, "", "a file that gets what would go to standard output");
DEFINE_bool(verbose, false, "log everything, whatever GLOG_minloglevel says");
DEFINE_bool(trace, false, "the same as -verbose");
DEFINE_bool(dont_show, false, "no effect, since no window is ever opened");
DEFINE_bool(nocolour, false, "no effect, since nothing is coloured");
DEFINE_bool(check_mistakes, false, "no effect, since labels are always checked");
DEFINE_double(hier, 0.5, "no effect, as in Darknet's nets without a tree");
DEFINE_int32(avgframes, 3, "no effect, as in Darknet");
DEFINE_int32(mjpeg_port, -1, "an error for demo, and otherwise without effect: no port is ever opened");

namespace framework::tools {
namespace {

std::string Folded(std::string_view name) {
  std::string folded;
  for (const unsigned char c : name) {
    if (c != '_' && c != '-') folded += static_cast<char>(std::tolower(c));
  }
  return folded;
}

void RequireFrom(const char* flag, int value, int least) {
  if (value < least) throw Error(Text('-', flag, " is ", value, "; use ", least, " or more"));
}

}  // namespace

std::vector<std::string> DarknetFlagNames() {
  return WithNetFlags({"overwrite",
                       "thresh",
                       "nms",
                       "skipclasses",
                       "iou_thresh",
                       "points",
                       "letter_box",
                       "ext_output",
                       "out",
                       "save_labels",
                       "out_filename",
                       "prefix",
                       "json_file_output",
                       "dontdraw_bbox",
                       "time_limit_sec",
                       "benchmark",
                       "c",
                       "map",
                       "mAP_epochs",
                       "topk",
                       "clear",
                       "saveweights",
                       "chart",
                       "show_imgs",
                       "random_seed",
                       "num_of_clusters",
                       "width",
                       "height",
                       "t",
                       "gpus",
                       "i",
                       "nogpu",
                       "log",
                       "verbose",
                       "trace",
                       "dont_show",
                       "nocolour",
                       "check_mistakes",
                       "hier",
                       "avgframes",
                       "mjpeg_port"});
}

std::vector<std::string> RespellDarknetArguments(std::vector<std::string> arguments) {
  const std::vector<std::string> names = DarknetFlagNames();
  for (std::string& argument : arguments) {
    std::erase_if(argument, [](char c) { return c == '\t' || c == '\r' || c == '\n'; });
    if (!argument.starts_with('-')) continue;
    const std::size_t end = std::min(argument.find('='), argument.size());
    const std::string given = Folded(argument.substr(0, end));
    if (given == "show" || given == "jsonport" || given == "httpposthost") {
      throw Error(Text(argument, " asks for ", given == "show" ? "a window" : "a network port",
                       ", and this program opens none; leave it out, and have the results written to files"));
    }
    if (const auto name = std::ranges::find(names, given == "nocolor" ? "nocolour" : given, Folded);
        name != names.end())
      argument.replace(0, end, '-' + *name);
  }
  std::erase(arguments, "");
  return arguments;
}

void ApplyDarknetFlags(bool trains) {
  for (const auto& [name, value] :
       {std::pair{"thresh", FLAGS_thresh}, {"iou_thresh", FLAGS_iou_thresh}, {"nms", FLAGS_nms}}) {
    if (!(value >= 0 && value <= 1)) throw Error(Text('-', name, " is ", value, "; use 0 to 1"));
  }
  if (FLAGS_points < 0 || FLAGS_points == 1) throw Error(Text("-points is ", FLAGS_points, "; use 0, or 2 or more"));
  RequireFrom("mAP_epochs", FLAGS_mAP_epochs, 1);
  RequireFrom("saveweights", FLAGS_saveweights, 0);
  RequireFrom("time_limit_sec", FLAGS_time_limit_sec, 0);
  RequireFrom("num_of_clusters", FLAGS_num_of_clusters, 1);
  RequireFrom("t", FLAGS_t, 0);

  if (FLAGS_nogpu || FLAGS_i == "-1") gflags::SetCommandLineOption("cpu", "true");
  if (const std::string& gpus = FLAGS_gpus.empty() ? FLAGS_i : FLAGS_gpus; !gpus.empty() && gpus != "-1") {
    gflags::SetCommandLineOption("gpu", (trains ? gpus : gpus.substr(0, gpus.find(','))).c_str());
  }
  if (FLAGS_verbose || FLAGS_trace) FLAGS_minloglevel = google::GLOG_INFO;
  if (FLAGS_log.empty()) return;
  PrepareOutputFolder(FLAGS_log);
  if (IsWriteProtected(FLAGS_log) || std::freopen(FLAGS_log.c_str(), "a", stdout) == nullptr) {
    throw Error(Origin(FLAGS_log), "cannot be written; give -log another path");
  }
}

}  // namespace framework::tools
