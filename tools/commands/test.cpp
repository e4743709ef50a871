#include <glog/logging.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <filesystem>
#include <iostream>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "framework/core/units.hpp"
#include "framework/families/detection/detection_score.hpp"
#include "framework/families/mxnet/ssd_nets.hpp"
#include "framework/families/segmentation/segmentation_score.hpp"
#include "framework/families/situation/situation_score.hpp"
#include "framework/layers/data/input_shapes.hpp"
#include "framework/net.hpp"
#include "framework/net/score.hpp"
#include "tools/cli/device_choice.hpp"
#include "tools/cli/flags.hpp"
#include "tools/cli/progress_bar.hpp"
#include "tools/commands/commands.hpp"

DEFINE_string(ap_version, "Integral", "for a detector: Integral, MaxIntegral or 11point");
DEFINE_string(records, "", "for an MXNet SSD: the .rec or .lst file to score it on");
DEFINE_string(root_folder, "", "where the images of a .lst file are (default: beside it)");

namespace framework::tools {
namespace {

constexpr std::int64_t kDefaultIterations = 50;

struct Pass {
  std::int64_t batches = 0;
  std::vector<DataSource*> sources;  // The sources that the pass reads exactly once.
};

std::int64_t BatchesIn(const DataSource& source) {
  return (source.num_items() + source.batch_size() - 1) / source.batch_size();
}

std::int64_t LastBatchSize(const DataSource& source) { return (source.num_items() - 1) % source.batch_size() + 1; }

// Plans one pass through the sources that have the most batches. A shorter source starts over, and has to end with
// the pass, so that all its items count alike.
Pass WholePass(const Net& net) {
  std::vector<Layer*> layers;
  Pass pass;
  for (const auto& layer : net.layers()) {
    if (layer->source() == nullptr || layer->source()->num_items() <= 0) continue;
    layers.push_back(layer.get());
    pass.batches = std::max(pass.batches, BatchesIn(*layer->source()));
  }
  for (Layer* layer : layers) {
    DataSource& source = *layer->source();
    if (BatchesIn(source) == pass.batches) {
      pass.sources.push_back(&source);
    } else if (pass.batches * source.batch_size() % source.num_items() != 0) {
      layer->Fail("it has ", source.num_items(), " items, and another layer's data takes ", pass.batches,
                  " batches, so some would count more often than others; ", "test the two apart, or give --iterations");
    }
  }
  if (layers.empty()) pass.batches = kDefaultIterations;
  return pass;
}

// Makes the last batch end with the data, and returns its size as a fraction of a full batch.
double ShortenLastBatch(Net& net, const std::vector<DataSource*>& sources) {
  const auto shortened = std::ranges::find_if(
      sources, [](const DataSource* source) { return LastBatchSize(*source) < source->batch_size(); });
  if (shortened == sources.end()) return 1;
  const DataSource& first = **shortened;
  try {
    for (DataSource* source : sources) source->TruncateNextBatch(LastBatchSize(*source));
    net.Reshape();
  } catch (const Error& error) {
    throw Error(Text("the net cannot take the last batch of ", Plural(LastBatchSize(first), "item"), " (", error.what(),
                     "); use a batch_size that divides ", first.num_items(), ", or give --iterations"));
  }
  return static_cast<double>(LastBatchSize(first)) / static_cast<double>(first.batch_size());
}

// Tries the last batch's size now, so that a net that cannot take it fails before the work.
void CheckLastBatch(Net& net, const std::vector<DataSource*>& sources) {
  if (ShortenLastBatch(net, sources) == 1) return;
  for (DataSource* source : sources) source->TruncateNextBatch(source->batch_size());
  net.Reshape();
}

void RequireFinite(const std::string& name, float value, std::int64_t batch) {
  if (std::isfinite(value)) return;
  throw Error(Origin(FLAGS_model), Text(name, " is ", value, " in batch ", batch,
                                        "; look for values that are huge or not finite in the weights and the data"));
}

// Only the outputs that are averaged are worth a line for each batch.
void Evaluate(Net& net, const Pass& pass, Score& score) {
  const bool logs_batches = dynamic_cast<MeanScore*>(&score) != nullptr;
  ProgressBar progress("Testing", pass.batches);
  for (std::int64_t batch = 0; batch < pass.batches; ++batch) {
    const double weight = batch + 1 == pass.batches ? ShortenLastBatch(net, pass.sources) : 1;
    score.AddBatch(net, weight);
    for (const OutputValue& output : logs_batches ? Abridged(CurrentOutputs(net)) : std::vector<OutputValue>()) {
      LOG(INFO) << "Batch " << batch << ", " << output.name << " = " << output.value;
      RequireFinite("the output \"" + output.name + '"', output.value, batch);
    }
    RequireFinite("the loss", score.loss(), batch);
    progress.Update(batch + 1);
  }
  LOG(INFO) << "Loss: " << score.loss();
}

bool EvaluatesDetections(const Net& net) {
  const auto is_evaluator = [](const auto& layer) { return layer->type() == "DetectionEvaluate"; };
  return std::ranges::any_of(net.layers(), is_evaluator) && detection::DetectionScore::GivesMatches(net);
}

std::unique_ptr<Score> ScoreFor(const Net& net, detection::ApVersion version) {
  if (EvaluatesDetections(net)) return std::make_unique<detection::DetectionScore>(version, /*logs_classes=*/true);
  if (situation::SituationScore::Suits(net)) return std::make_unique<situation::SituationScore>();
  if (segmentation::SegmentationScore::Suits(net)) return std::make_unique<segmentation::SegmentationScore>();
  return std::make_unique<MeanScore>();
}

// An SSD's symbol has no data layer. It gets one for --records, of the batch and image size in --shape.
NetDefinition NetToScore(NetOptions& options) {
  NetDefinition definition = ReadNet(FLAGS_model);
  segmentation::AddSegAccuracy(definition);
  if (FLAGS_records.empty()) {
    if (IsGiven("root_folder") || IsGiven("shape"))
      throw Error("--root_folder and --shape go with --records; add that");
    return definition;
  }
  SetInputShapes(std::exchange(options.input_shapes, {}), definition);
  caffe::MXNetData data;
  data.set_test(std::filesystem::absolute(FLAGS_records));
  if (IsGiven("root_folder")) data.set_root_folder(std::filesystem::absolute(FLAGS_root_folder));
  return mxnet::ScoringNet(definition, data, definition.origin.AtLine(0));
}

detection::ApVersion ApVersionFlag() {
  if (IsGiven("records") && !IsGiven("ap_version")) return detection::ApVersions().at("11point");
  if (const auto found = detection::ApVersions().find(FLAGS_ap_version); found != detection::ApVersions().end())
    return found->second;
  throw Error(Text("--ap_version is \"", FLAGS_ap_version, "\"; use Integral, MaxIntegral or 11point"));
}

void Test() {
  const std::optional<std::int64_t> iterations = IterationsFlag();
  const detection::ApVersion version = ApVersionFlag();
  NetOptions options = NetOptionsFromFlags(caffe::TEST);
  options.plan.forward_only = true;
  ChooseDevice();
  LogPrecision(options.plan);

  NetDefinition definition = NetToScore(options);
  Net net(std::move(definition), options);
  LoadWeightsFromFlag(net);
  net.RequireWeights();
  RequireFilledInputs(net);

  const Pass pass = iterations ? Pass{.batches = *iterations, .sources = {}} : WholePass(net);
  CheckLastBatch(net, pass.sources);
  LOG(INFO) << "Running for " << pass.batches << " iterations"
            << (pass.sources.empty() ? "." : Text(": one pass over ", pass.sources[0]->num_items(), " items."));
  const std::unique_ptr<Score> score = ScoreFor(net, version);
  Evaluate(net, pass, *score);
  const std::vector<OutputValue> means = score->Summarize();
  for (const OutputValue& mean : Abridged(means)) LOG(INFO) << ToString(mean);
  for (const OutputValue& mean : means) std::cout << mean.name << " = " << mean.value << '\n';
}

}  // namespace

Command TestCommand() {
  return {.name = "test",
          .summary = "Scores a trained net",
          .usage = "--model FILE --weights FILE [FLAGS]",
          .details =
              "Without --iterations it goes through the data exactly once, or runs 50 batches if the data has no\n"
              "length. The mean of each output goes to standard output, as in \"accuracy = 0.8812\". For "
              "DetectionEvaluate,\n"
              "that is the mean average precision, and for SituationEvaluate, imSitu's measures. An MXNet SSD is\n"
              "scored on --records, at the size in --shape, by default with 11point.",
          .required_flags = {"model"},
          .optional_flags = WithNetFlags({"weights", "iterations", "ap_version", "records", "root_folder", "shape"}),
          .run = Test};
}

}  // namespace framework::tools
