#include "framework/families/detection/detection_score.hpp"

#include <glog/logging.h>

#include <algorithm>

namespace framework::detection {
namespace {

bool HoldsMatches(const Blob& blob) {
  return blob.num_axes() == 4 && blob.count(0, 2) == 1 && HoldsRows(blob, kMatchColumns);
}

bool IsCount(float value) { return value >= 0 && value <= 0x1p24F; }

}  // namespace

const std::map<std::string, ApVersion>& ApVersions() {
  static const std::map<std::string, ApVersion> kVersions = {{"Integral", &PrecisionCurve::Integral},
                                                             {"MaxIntegral", &PrecisionCurve::MaxIntegral},
                                                             {"11point", &PrecisionCurve::ElevenPointsOfFloats}};
  return kVersions;
}

bool DetectionScore::GivesMatches(const Net& net) {
  return std::ranges::all_of(net.output_ids(), [&](int id) { return HoldsMatches(*net.blobs()[id]); });
}

void DetectionScore::RequireMatches(const Net& net, const Origin& asked_at) {
  for (const int id : net.output_ids()) {
    if (HoldsMatches(*net.blobs()[id])) continue;
    throw Error(asked_at, Text(R"(eval_type is "detection", but the test net's output ")", net.blob_names()[id],
                               "\" is ", ToString(net.blobs()[id]->shape()),
                               "; end the test net in DetectionEvaluate, and leave other outputs to the training net"));
  }
}

void DetectionScore::AddBatch(Net& net) { Add(net, ResultsOf(net, net.Forward())); }

void DetectionScore::Add(const Net& net, const PassResults& pass) {
  loss_sum_ += pass.loss;
  ++batches_;
  for (std::size_t output = 0; output < pass.outputs.size(); ++output) {
    const std::string& name = net.blob_names()[net.output_ids()[output]];
    std::map<int, ClassResults>& classes = outputs_[name];
    const std::vector<float>& values = pass.outputs[output];
    for (std::size_t i = 0; i + kMatchColumns <= values.size(); i += kMatchColumns) {
      const float* row = &values[i];
      const bool counts = row[0] == -1;
      if (!IsCount(row[1]) || (counts && !IsCount(row[2]))) {
        throw Error(Text("row ", i / kMatchColumns, " of the output \"", name, "\" is not one of DetectionEvaluate's"));
      }
      ClassResults& results = classes[static_cast<int>(row[1])];
      if (counts) {
        results.curve.AddGroundTruth(static_cast<std::int64_t>(row[2]));
        results.counted = true;
      } else {
        results.curve.Add(row[2], row[3] != 0   ? Match::kTruePositive
                                  : row[4] != 0 ? Match::kFalsePositive
                                                : Match::kIgnored);
      }
    }
  }
}

std::vector<OutputValue> DetectionScore::Means(ApVersion version, bool log_classes) const {
  std::vector<OutputValue> means;
  for (const auto& [name, classes] : outputs_) {
    double sum = 0;
    int count = 0;
    for (const auto& [label, results] : classes) {
      if (!results.counted) continue;
      const double precision = (results.curve.*version)();
      LOG_IF(INFO, log_classes) << "class" << label << ": " << static_cast<float>(precision);
      sum += precision;
      ++count;
    }
    means.push_back({.name = name, .value = static_cast<float>(sum / std::max(count, 1))});
  }
  return means;
}

}  // namespace framework::detection
