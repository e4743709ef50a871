// `classifier train`, `valid` and `predict`.
#include <algorithm>
#include <cmath>
#include <iostream>
#include <numeric>

#include "framework/families/darknet/cfg/translate.hpp"
#include "framework/families/darknet/data/class_list.hpp"
#include "framework/families/darknet/preprocessing.hpp"
#include "framework/families/darknet/yolo_detector.hpp"
#include "framework/io/files.hpp"
#include "tools/cli/device_choice.hpp"
#include "tools/cli/flags.hpp"
#include "tools/commands/darknet/actions.hpp"
#include "tools/commands/darknet/console.hpp"
#include "tools/commands/darknet/flags.hpp"
#include "tools/commands/darknet/training.hpp"

namespace framework::tools {
namespace {

void RequireLabels(const darknet::DataFile& data, std::int64_t labels, std::int64_t classes) {
  if (labels != classes)
    data.keys().Fail("labels", Text(" has ", labels, " lines, but the net has ", classes, " classes; make them equal"));
}

class Classifier {
 public:
  Classifier(const NetDefinition& definition, const Net* trained) {
    if (darknet::CountClasses(definition))
      throw Error(definition.origin.AtLine(0), "is a detector; use the action detector");
    NetOptions options = NetOptionsFromFlags(caffe::TEST);
    options.plan.forward_only = true;
    options.share_parameters_with = trained;
    if (trained != nullptr) options.plan.precision = trained->plan_options().precision;
    net_ = std::make_shared<Net>(definition, options);
    const auto takes_images = [](const Blob& input) {
      return input.num_axes() == 4 && input.num() == 1 && (input.channels() == 1 || input.channels() == 3);
    };
    if (net_->input_ids().size() != 1 || !takes_images(input()) || net_->output_ids().empty()) {
      throw Error(definition.origin.AtLine(0), "has to take one image of 1 or 3 channels, and put out its classes");
    }
  }

  static Classifier Load(const Operands& operands) {
    ChooseDevice();
    Classifier classifier(ReadNet(operands[1]), nullptr);
    classifier.net_->LoadWeights(operands[2]);
    classifier.net_->RequireWeights();
    return classifier;
  }

  const std::shared_ptr<Net>& net() const { return net_; }
  std::span<const float> scores() const { return output().values(); }
  int classes() const { return static_cast<int>(output().count()); }

  // Returns the `count` likeliest classes, best first.
  std::vector<int> Classify(const Image& image, int count) const {
    darknet::FeedMiddle(image, input());
    net_->Forward();
    const std::span<const float> values = scores();
    if (!std::ranges::all_of(values, [](float value) { return std::isfinite(value); })) {
      net_->layers().back()->Fail("its result is not finite; use earlier weights");
    }
    std::vector<int> labels(values.size());
    std::iota(labels.begin(), labels.end(), 0);
    std::ranges::stable_sort(labels, std::greater(), [&](int label) { return values[label]; });
    labels.resize(std::min(count, classes()));
    return labels;
  }

 private:
  Blob& input() const { return *net_->blobs()[net_->input_ids()[0]]; }
  const Blob& output() const { return *net_->blobs()[std::ranges::max(net_->output_ids())]; }  // It is the last one.

  std::shared_ptr<Net> net_;
};

darknet::ClassList ReadValidList(const darknet::DataFile& data, int classes) {
  data.RequireClasses(classes);
  darknet::ClassList list = darknet::ReadClassList(data.ValidSources(), data.Named("labels"));
  RequireLabels(data, list.classes, classes);
  return list;
}

// Returns the share of the images whose class is among the `top` best.
double Score(const Classifier& classifier, const darknet::ClassList& list, int top, bool prints_each) {
  double firsts = 0;
  double hits = 0;
  darknet::ForEachImage(list.images, [&](std::size_t i, const Image& image) {
    const std::vector<int> best = classifier.Classify(image, top);
    firsts += best[0] == list.labels[i] ? 1 : 0;
    hits += static_cast<double>(std::ranges::count(best, list.labels[i]));
    const auto done = static_cast<double>(i + 1);
    if (prints_each)
      std::cout << i << ": top 1: " << Fixed(firsts / done) << ", top " << top << ": " << Fixed(hits / done) << '\n';
  });
  return hits / static_cast<double>(list.images.size());
}

int Top(const darknet::DataFile& data) { return data.keys().Integer("top", 1, 1); }

void AttachClassifierImages(const darknet::Cfg& cfg, const darknet::DataFile& data, NetDefinition& net) {
  const caffe::InputParameter inputs = net.param.layer(0).input_param();
  caffe::DarknetClassifierDataParameter& fields = darknet::AttachClasses(cfg, net);
  fields.set_source(data.Named("train"));
  fields.set_labels(data.Named("labels"));
  if (FLAGS_show_imgs) fields.set_save_prefix("aug");
  const std::int64_t classes = inputs.shape(1).dim(1);
  data.RequireClasses(static_cast<int>(classes));
  RequireLabels(data, std::ssize(ReadList(fields.labels())), classes);
}

Validation MakeTopKValidation(const NetDefinition& net, const darknet::DataFile& data, const Net* trained) {
  const Classifier classifier(net, trained);
  return {classifier.net(),
          [classifier, list = ReadValidList(data, classifier.classes()), top = Top(data)](bool prints) {
            const double score = Score(classifier, list, top, /*prints_each=*/false);
            if (prints) std::cout << "\n accuracy top" << top << " = " << Fixed(score) << " \n" << std::flush;
            return score;
          }};
}

void PrintClassifierProgress(const TrainingProgress& now) {
  std::cout << Text(std::fixed, now.iteration, ", ", Fixed(now.epochs, 3), ": ", now.loss, ", ", now.average_loss,
                    " avg, ", now.learning_rate, " rate, ", now.seconds, " seconds, ", now.images, " images, ",
                    now.hours_left, " hours left\n")
            << std::flush;
}

}  // namespace

void TrainDarknetClassifier(const Operands& operands) {
  Train({.is_classifier = true,
         .epochs_between_scores = FLAGS_topk ? 2 : 0,
         .attach_images = AttachClassifierImages,
         .make_validation = MakeTopKValidation,
         .print = PrintClassifierProgress},
        operands);
}

void ScoreDarknetClassifier(const Operands& operands) {
  const darknet::DataFile data(operands[0]);
  const Classifier classifier = Classifier::Load(operands);
  Score(classifier, ReadValidList(data, classifier.classes()), Top(data), /*prints_each=*/true);
}

void RunDarknetClassifier(const Operands& operands) {
  const darknet::DataFile data(operands[0]);
  const Classifier classifier = Classifier::Load(operands);
  // Darknet's own list for ImageNet has 21,842 names, of which its usual classifiers use the first 1000.
  detection::LabelMap labels = data.ReadNames(0);
  if (std::ssize(labels.names) <= classifier.classes() || data.keys().Integer("classes", 0, 1) != classifier.classes())
    labels.FitTo(classifier.classes());
  AnswerForImages(operands.size() > 3 ? std::optional(operands[3]) : std::nullopt, [&](const std::string& file,
                                                                                       const Image& image) {
    const Clock::time_point start = Clock::now();
    const std::vector<int> best = classifier.Classify(image, FLAGS_t > 0 ? FLAGS_t : Top(data));
    std::cout << PredictedIn(file, start);
    for (const int label : best)
      std::cout << detection::NameOf(label, labels.names) << ": " << Fixed(classifier.scores()[label]) << '\n';
  });
}

}  // namespace framework::tools
