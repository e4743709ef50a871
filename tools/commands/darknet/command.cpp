// `caffe darknet`, which takes the command lines of Darknet's own program.
#include <glog/logging.h>

#include <algorithm>
#include <charconv>
#include <iostream>

#include "framework/families/darknet/cfg/translate.hpp"
#include "framework/families/darknet/weights.hpp"
#include "framework/families/darknet/weights_file.hpp"
#include "tools/cli/flags.hpp"
#include "tools/cli/help.hpp"
#include "tools/commands/commands.hpp"
#include "tools/commands/darknet/actions.hpp"
#include "tools/commands/darknet/flags.hpp"

namespace framework::tools {
namespace {

void SavePartialWeights(const Operands& operands) {
  darknet::Cfg cfg = darknet::ReadCfg(operands[0]);
  const std::string& word = operands[3];
  std::size_t count = 0;
  const char* end = word.data() + word.size();
  if (std::from_chars(word.data(), end, count).ptr != end || count == 0) {
    throw Error(Text("the number of sections to keep is \"", word, "\"; use 1 to ", cfg.sections.size()));
  }
  while (cfg.sections.size() > count) cfg.sections.pop_back();
  Net part(darknet::TranslateNet(cfg), {.phase = caffe::TEST});
  const WeightsReport report = darknet::IsWeightsFile(operands[1]) ? darknet::LoadFirstSections(part, operands[1])
                                                                   : part.LoadWeights(operands[1]);
  if (!report.left_alone.empty())
    part.layer(report.left_alone[0]).Fail(operands[1], " ends before it; keep fewer sections");
  darknet::SetImagesSeen(part, 0);
  part.SaveWeights(operands[2], {.format = "darknet"});
  LOG(INFO) << "Wrote " << operands[2];
}

Operands After(const char* data_file, Operands operands) {
  operands.insert(operands.begin(), data_file);
  return operands;
}

void Detect(const Operands& operands) {
  if (!IsGiven("thresh")) FLAGS_thresh = 0.24;
  TestDarknetDetector(After("cfg/coco.data", operands));
}

void Classify(const Operands& operands) {
  if (!IsGiven("t")) FLAGS_t = 5;
  RunDarknetClassifier(After("cfg/imagenet1k.data", operands));
}

void PrintVersion(const Operands& /*operands*/) { std::cout << VersionText(); }
void PrintHelp(const Operands& /*operands*/) { std::cout << Help(DarknetCommand(), "caffe darknet"); }

struct Action {
  Operands name;
  std::string usage;
  std::size_t min_operands;
  std::size_t max_operands;
  void (*run)(const Operands&);

  std::string Line() const { return Text(name[0], name.size() > 1 ? ' ' + name[1] : "", ' ', usage); }
};

std::vector<Action> Actions() {
  return {
      {{"detector", "train"}, "DATA CFG [WEIGHTS] [-map] [-clear] [-gpus 0,1]", 2, 3, TrainDarknetDetector},
      {{"detector", "map"}, "DATA CFG WEIGHTS [-iou_thresh 0.5] [-points 11]", 3, 3, ScoreDarknetDetector},
      {{"detector", "test"}, "DATA CFG WEIGHTS [IMAGE] [-thresh 0.25] [-out FILE]", 3, 4, TestDarknetDetector},
      {{"detector", "demo"}, "DATA CFG WEIGHTS [VIDEO] [-out_filename FILE]", 3, 4, RunDarknetDemo},
      {{"detector", "valid"}, "DATA CFG WEIGHTS [-out STEM]", 3, 3, WriteDarknetResults},
      {{"detector", "recall"}, "DATA CFG WEIGHTS", 3, 3, MeasureDarknetRecall},
      {{"detector", "calc_anchors"}, "DATA -num_of_clusters 9 -width 416 -height 416", 1, 1, CalculateDarknetAnchors},
      {{"detector", "calcanchors"},
       "DATA [-num_of_clusters 6]",
       1,
       1,
       [](const Operands& operands) {
         if (!IsGiven("num_of_clusters")) FLAGS_num_of_clusters = 6;
         if (!IsGiven("width") && !IsGiven("height")) FLAGS_width = FLAGS_height = 416;
         CalculateDarknetAnchors(operands);
       }},
      {{"detect"}, "CFG WEIGHTS [IMAGE]", 2, 3, Detect},
      {{"classifier", "train"}, "DATA CFG [WEIGHTS] [-topk] [-clear]", 2, 3, TrainDarknetClassifier},
      {{"classifier", "valid"}, "DATA CFG WEIGHTS", 3, 3, ScoreDarknetClassifier},
      {{"classifier", "predict"}, "DATA CFG WEIGHTS [IMAGE] [-t 5]", 3, 4, RunDarknetClassifier},
      {{"classify"}, "CFG WEIGHTS [IMAGE]", 2, 3, Classify},
      {{"partial"}, "CFG WEIGHTS OUT SECTIONS", 4, 4, SavePartialWeights},
      {{"version"}, "", 0, 0, PrintVersion},
      {{"help"}, "", 0, 0, PrintHelp}};
}

std::string Usages() {
  std::string text;
  for (const Action& action : Actions()) text += "\n  caffe darknet " + action.Line();
  return text;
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
    ApplyDarknetFlags(action.name.back() == "train");
    return action.run(operands);
  }
  const std::string asked =
      words.empty()
          ? ""
          : words[0] + ((words[0] == "detector" || words[0] == "classifier") && words.size() > 1 ? ' ' + words[1] : "");
  throw Error(
      Text(asked.empty() ? "say what to do" : Text('"', asked, "\" is not supported"), "; these are:", Usages()));
}

}  // namespace

Command DarknetCommand() {
  return {.name = "darknet",
          .summary = "Trains, scores or runs a detector or a classifier, from Darknet's files and command lines",
          .usage = "ACTION FILES [FLAGS]",
          .details = Text(Usages(),
                          "\n\nOn a GPU, training computes in tf32, as Darknet does, unless --precision says "
                          "otherwise.\nCtrl-C saves the weights before it stops."),
          .optional_flags = DarknetFlagNames(),
          .max_operands = kUnlimited,
          .run_on = RunDarknet,
          .respell = RespellDarknetArguments};
}

}  // namespace framework::tools
