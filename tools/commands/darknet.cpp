#include "tools/commands/darknet.hpp"

#include <glog/logging.h>

#include <algorithm>
#include <charconv>
#include <utility>

#include "framework/families/darknet/cfg/translate.hpp"
#include "framework/families/darknet/weights.hpp"
#include "tools/cli/flags.hpp"
#include "tools/commands/commands.hpp"

DEFINE_double(thresh, framework::darknet::kUsualThreshold, "the score above which a detection is shown or counted");
DEFINE_double(iou_thresh, 0.5, "for mAP: the IoU with the ground truth that a detection has to exceed");
DEFINE_int32(points, 0,
             "for mAP: the recalls to average over: 11 as in VOC 2007, 101 as in COCO, 0 for the whole area");
DEFINE_bool(letter_box, false, "keep the images' proportions when detecting, whatever the cfg says");
DEFINE_bool(dont_show, false, "no effect, since no window is ever opened");
DEFINE_int32(mjpeg_port, -1, "no effect, since no chart is served");
DEFINE_string(gpus, "", "Darknet's name for --gpu");
DEFINE_string(i, "", "its other name for --gpu");
DEFINE_bool(nogpu, false, "Darknet's name for --cpu");

namespace framework::tools {
namespace {

void SavePartialWeights(const Operands& operands) {
  darknet::Cfg cfg = darknet::ReadCfg(operands[0]);
  const std::string& word = operands[3];
  std::size_t count = 0;
  const char* end = word.data() + word.size();
  if (std::from_chars(word.data(), end, count).ptr != end || count == 0 || count > cfg.sections.size()) {
    throw Error(Text("the number of sections to keep is \"", word, "\"; use 1 to ", cfg.sections.size()));
  }
  Net whole(darknet::TranslateNet(cfg), {.phase = caffe::TEST});
  const WeightsReport report = whole.LoadWeights(operands[1]);
  darknet::SetImagesSeen(whole, 0);
  cfg.sections.erase(cfg.sections.begin() + static_cast<std::ptrdiff_t>(count), cfg.sections.end());
  const Net part(darknet::TranslateNet(cfg), {.phase = caffe::TEST, .share_parameters_with = &whole});
  for (const std::string& name : report.left_alone) {
    if (const Layer* layer = part.FindLayer(name)) layer->Fail(operands[1], " ends before it; keep fewer sections");
  }
  part.SaveWeights(operands[2], {.format = "darknet"});
  LOG(INFO) << "Wrote " << operands[2];
}

struct Action {
  Operands name;
  std::string usage;
  std::size_t min_operands;
  std::size_t max_operands;
  void (*run)(const Operands&);

  std::string Line() const { return Text(name[0], name.size() > 1 ? ' ' + name[1] : "", ' ', usage); }
};

std::vector<Action> Actions() {
  return {{{"detector", "train"}, "DATA CFG [WEIGHTS] [-map] [-clear]", 2, 3, TrainDarknetDetector},
          {{"detector", "map"}, "DATA CFG WEIGHTS [-iou_thresh 0.5] [-points 11]", 3, 3, ScoreDarknetDetector},
          {{"detector", "test"}, "DATA CFG WEIGHTS [IMAGE] [-thresh 0.25] [-out FILE]", 3, 4, TestDarknetDetector},
          {{"partial"}, "CFG WEIGHTS OUT SECTIONS", 4, 4, SavePartialWeights}};
}

std::string Usages() {
  std::string text;
  for (const Action& action : Actions()) text += "\n  caffe darknet " + action.Line();
  return text;
}

void CheckFlags() {
  for (const auto& [name, value] : {std::pair{"thresh", FLAGS_thresh}, {"iou_thresh", FLAGS_iou_thresh}}) {
    if (!(value >= 0 && value <= 1)) throw Error(Text('-', name, " is ", value, "; use 0 to 1"));
  }
  if (FLAGS_points < 0 || FLAGS_points == 1) throw Error(Text("-points is ", FLAGS_points, "; use 0, or 2 or more"));
  if (FLAGS_nogpu || FLAGS_i == "-1") gflags::SetCommandLineOption("cpu", "true");
  if (const std::string& gpus = FLAGS_gpus.empty() ? FLAGS_i : FLAGS_gpus; !gpus.empty() && gpus != "-1") {
    gflags::SetCommandLineOption("gpu", gpus.c_str());
  }
}

void RunDarknet(const Operands& words) {
  for (const Action& action : Actions()) {
    const auto [rest, end_of_name] = std::ranges::mismatch(words, action.name);
    if (end_of_name != action.name.end()) continue;
    const Operands operands(rest, words.end());
    if (operands.size() < action.min_operands || operands.size() > action.max_operands) {
      throw Error(Text("there are too ", operands.size() < action.min_operands ? "few" : "many",
                       " arguments; the usage is: caffe darknet ", action.Line()));
    }
    CheckFlags();
    return action.run(operands);
  }
  const std::string asked =
      words.empty() ? "" : words[0] + (words[0] == "detector" && words.size() > 1 ? ' ' + words[1] : "");
  throw Error(
      Text(asked.empty() ? "say what to do" : Text('"', asked, "\" is not supported"), "; these are:", Usages()));
}

}  // namespace

YoloNet::YoloNet(NetDefinition definition, const darknet::DataFile& data, float threshold, const Net* trained) {
  const std::optional<int> classes = darknet::CountClasses(definition);
  if (!classes) throw Error(definition.origin.AtLine(0), "has no [yolo] or [region] section, so it is no detector");
  classes_ = *classes;
  data.RequireClasses(classes_);
  names_ = data.ReadNames(classes_).names;
  detection::DetectorOptions options{.preprocessing = {.letter_box = FLAGS_letter_box},
                                     .least_score = threshold,
                                     .net = NetOptionsFromFlags(caffe::TEST)};
  options.net.share_parameters_with = trained;
  if (trained != nullptr) options.net.plan.precision = trained->plan_options().precision;
  detector_.emplace(std::move(definition), options);
}

Command DarknetCommand() {
  return {.name = "darknet",
          .summary = "Trains, scores or runs a YOLO detector, from Darknet's files and command lines",
          .usage = "ACTION FILES [FLAGS]",
          .details = Text(Usages(),
                          "\n\nOn a GPU, training computes in tf32, as Darknet does, unless --precision says "
                          "otherwise.\nCtrl-C saves the weights before it stops."),
          .optional_flags =
              WithNetFlags({"map", "clear", "overwrite", "random_seed", "thresh", "iou_thresh", "points", "letter_box",
                            "ext_output", "out", "dont_show", "mjpeg_port", "gpus", "i", "nogpu"}),
          .max_operands = kUnlimited,
          .run_on = RunDarknet};
}

}  // namespace framework::tools
