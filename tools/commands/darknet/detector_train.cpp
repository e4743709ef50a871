// `detector train`.
#include <iostream>

#include "framework/core/ranks.hpp"
#include "framework/families/darknet/cfg/translate.hpp"
#include "tools/commands/darknet/actions.hpp"
#include "tools/commands/darknet/console.hpp"
#include "tools/commands/darknet/flags.hpp"
#include "tools/commands/darknet/training.hpp"
#include "tools/commands/darknet/yolo_net.hpp"

namespace framework::tools {
namespace {

void AttachImages(const darknet::Cfg& cfg, const darknet::DataFile& data, NetDefinition& net) {
  caffe::DarknetDataParameter& fields = darknet::AttachBoxes(cfg, net, CurrentRanks().count);
  for (const std::filesystem::path& source : data.TrainSources())
    *(fields.has_source() ? fields.add_more_sources() : fields.mutable_source()) = source;
  if (FLAGS_show_imgs) fields.set_save_prefix("aug");
  data.RequireClasses(static_cast<int>(fields.classes()));
}

Validation MakeValidation(const NetDefinition& net, const darknet::DataFile& data, const Net* trained) {
  const auto yolo = std::make_shared<YoloNet>(net, data, darknet::kScoringThreshold, trained);
  return {yolo->detector().net(), [yolo, images = data.ReadValidImages(yolo->classes())](bool prints) {
            const double mean = MeanAveragePrecision(*yolo, images, prints);
            if (prints)
              std::cout << "\n mean_average_precision (mAP@" << Fixed(FLAGS_iou_thresh, 2) << ") = " << Fixed(mean)
                        << " \n"
                        << std::flush;
            return mean;
          }};
}

void Print(const TrainingProgress& now) {
  if (FLAGS_map) std::cout << " (next mAP calculation at " << now.next_scoring << " iterations) \n";
  if (now.last_score) {
    std::cout << " Last accuracy mAP@" << Fixed(FLAGS_iou_thresh, 2) << " = " << Fixed(100 * *now.last_score, 2)
              << " %, best = " << Fixed(100 * now.best_score, 2) << " % \n";
  }
  std::cout << Text(std::fixed, ' ', now.iteration, ": ", now.loss, ", ", now.average_loss, " avg loss, ",
                    now.learning_rate, " rate, ", now.seconds, " seconds, ", now.images, " images, ", now.hours_left,
                    " hours left\n")
            << std::flush;
}

}  // namespace

void TrainDarknetDetector(const Operands& operands) {
  Train({.epochs_between_scores = FLAGS_map ? FLAGS_mAP_epochs : 0,
         .attach_images = AttachImages,
         .make_validation = MakeValidation,
         .print = Print,
         .new_best = "New best mAP!\n"},
        operands);
}

}  // namespace framework::tools
