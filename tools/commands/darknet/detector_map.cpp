// `detector map` and `detector recall`, which score a detector.
#include <algorithm>
#include <iostream>

#include "framework/families/darknet/candidates.hpp"
#include "framework/families/darknet/preprocessing.hpp"
#include "tools/cli/device_choice.hpp"
#include "tools/cli/flags.hpp"
#include "tools/commands/darknet/actions.hpp"
#include "tools/commands/darknet/console.hpp"
#include "tools/commands/darknet/flags.hpp"
#include "tools/commands/darknet/yolo_net.hpp"

namespace framework::tools {
namespace {

double AveragePrecision(const darknet::ClassResult& result) {
  return FLAGS_points == 0 ? result.curve.Envelope() : result.curve.AtPoints(FLAGS_points);
}

void Print(const YoloNet& yolo, const std::vector<darknet::ClassResult>& results, double mean) {
  darknet::ClassResult all;
  std::string classes;
  for (int label = 0; label < yolo.classes(); ++label) {
    const darknet::ClassResult& result = results[label];
    classes +=
        Text("class_id = ", label, ", name = ", yolo.NameOf(label), ", ap = ", Fixed(100 * AveragePrecision(result), 2),
             "%   \t (TP = ", result.true_positives, ", FP = ", result.false_positives, ") \n");
    all.curve.AddGroundTruth(result.curve.ground_truths());
    all.detections += result.detections;
    all.true_positives += result.true_positives;
    all.false_positives += result.false_positives;
    all.sum_of_ious += result.sum_of_ious;
  }
  const auto right = static_cast<double>(all.true_positives);
  const auto claimed = static_cast<double>(all.true_positives + all.false_positives);
  const auto wanted = static_cast<double>(all.curve.ground_truths());
  const std::string at_threshold = " for conf_thresh = " + Fixed(FLAGS_thresh, 2);
  std::cout << "\n detections_count = " << all.detections << ", unique_truth_count = " << all.curve.ground_truths()
            << "  \n"
            << classes << '\n'
            << at_threshold << ", precision = " << Fixed(Ratio(right, claimed), 2)
            << ", recall = " << Fixed(Ratio(right, wanted), 2)
            << ", F1-score = " << Fixed(Ratio(2 * right, claimed + wanted), 2) << " \n"
            << at_threshold << ", TP = " << all.true_positives << ", FP = " << all.false_positives
            << ", FN = " << all.curve.ground_truths() - all.true_positives
            << ", average IoU = " << Fixed(100 * Ratio(all.sum_of_ious, claimed), 2) << " % \n\n"
            << " IoU threshold = " << Fixed(100 * FLAGS_iou_thresh, 0, 2) << " %, used "
            << (FLAGS_points == 0 ? "Area-Under-Curve for each unique Recall" : Text(FLAGS_points, " Recall-points"))
            << " \n"
            << " mean average precision (mAP@" << Fixed(FLAGS_iou_thresh, 2) << ") = " << Fixed(mean) << ", or "
            << Fixed(100 * mean, 2) << " % \n"
            << std::flush;
}

// Returns the boxes of the last pass that are likely to hold any object, after suppression across the classes.
std::vector<detection::Box> Proposals(const Net& net) {
  constexpr float kLeastObjectness = 0.001F;
  constexpr float kMostOverlap = 0.4F;
  std::vector<darknet::Candidate> candidates = darknet::ReadCandidates(net, 0, kLeastObjectness);
  std::erase_if(candidates,
                [](const darknet::Candidate& candidate) { return !(candidate.objectness > kLeastObjectness); });
  std::ranges::stable_sort(candidates, std::greater(), &darknet::Candidate::objectness);
  std::vector<detection::Box> kept;
  for (const darknet::Candidate& candidate : candidates) {
    const auto covers = [&](const detection::Box& box) { return detection::IoU(box, candidate.box) > kMostOverlap; };
    if (std::ranges::none_of(kept, covers)) kept.push_back(candidate.box);
  }
  return kept;
}

}  // namespace

double MeanAveragePrecision(YoloNet& yolo, const std::vector<darknet::LabelledImage>& images, bool prints) {
  yolo.detector().net()->ResetState();
  const std::vector<darknet::ClassResult> results = darknet::Evaluate(
      yolo.detector(), images, yolo.classes(), static_cast<float>(FLAGS_iou_thresh), static_cast<float>(FLAGS_thresh));
  double mean = 0;
  for (const darknet::ClassResult& result : results) mean += AveragePrecision(result) / yolo.classes();
  if (prints) Print(yolo, results, mean);
  return mean;
}

void ScoreDarknetDetector(const Operands& operands) {
  const darknet::DataFile data(operands[0]);
  YoloNet yolo = YoloNet::Load(operands, data, darknet::kScoringThreshold);
  data.RequireClasses(yolo.classes());
  MeanAveragePrecision(yolo, data.ReadValidImages(yolo.classes()), /*prints=*/true);
}

void MeasureDarknetRecall(const Operands& operands) {
  const darknet::DataFile data(operands[0]);
  ChooseDevice();
  NetOptions options = NetOptionsFromFlags(caffe::TEST);
  options.plan.forward_only = true;
  const NetDefinition definition = ReadNet(operands[1]);
  if (!darknet::CountClasses(definition))
    throw Error(Origin(operands[1]), "has no [yolo] or [region] section, so it is no detector");
  Net net(definition, options);
  net.LoadWeights(operands[2]);
  net.RequireWeights();
  const std::vector<darknet::LabelledImage> images = darknet::ReadLabelledImages(data.ValidSources(), {});
  double proposed = 0;
  double wanted = 0;
  double found = 0;
  double sum_of_ious = 0;
  darknet::ForEachImage(images, [&](std::size_t i, const Image& image) {
    darknet::FeedWhole(image, /*letter_box=*/false, *net.blobs()[net.input_ids().at(0)]);
    net.Forward();
    const std::vector<detection::Box> proposals = Proposals(net);
    proposed += static_cast<double>(proposals.size());
    for (const darknet::LabelledBox& ground_truth : images[i].boxes) {
      float best = 0;
      for (const detection::Box& box : proposals) best = std::max(best, detection::IoU(box, ground_truth.box));
      wanted += 1;
      found += best > 0.5F ? 1 : 0;
      sum_of_ious += best;
    }
    std::cerr << Text(std::setw(5), i, ' ', Fixed(found, 0, 5), ' ', Fixed(wanted, 0, 5),
                      "\tRPs/Img: ", Fixed(proposed / static_cast<double>(i + 1), 2),
                      "\tIOU: ", Fixed(100 * Ratio(sum_of_ious, wanted), 2),
                      "%\tRecall:", Fixed(100 * Ratio(found, wanted), 2), "%\n");
  });
}

}  // namespace framework::tools
