#include "framework/families/detection/detection_score.hpp"

#include <glog/logging.h>

#include <algorithm>

#include "framework/solvers/fields.hpp"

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

ApVersion ApVersionOf(const SolverDefinition& solver) {
  return Choose(solver, "ap_version", solver.param.ap_version(), ApVersions());
}

bool DetectionScore::GivesMatches(const Net& net) {
  return std::ranges::all_of(net.output_ids(), [&](int id) { return HoldsMatches(*net.blobs()[id]); });
}

void DetectionScore::AddOutputs(const Net& net, const PassResults& pass, double /*weight*/) {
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

std::vector<OutputValue> DetectionScore::Summarize() const {
  std::vector<OutputValue> means;
  for (const auto& [name, classes] : outputs_) {
    double sum = 0;
    int count = 0;
    for (const auto& [label, results] : classes) {
      if (!results.counted) continue;
      const double precision = (results.curve.*version_)();
      LOG_IF(INFO, logs_classes_) << "class" << label << ": " << static_cast<float>(precision);
      sum += precision;
      ++count;
    }
    means.push_back({.name = name, .value = static_cast<float>(sum / std::max(count, 1))});
  }
  return means;
}

std::unique_ptr<Score> MakeDetectionScore(const SolverDefinition& solver, const Net& test_net) {
  for (const int id : test_net.output_ids()) {
    if (HoldsMatches(*test_net.blobs()[id])) continue;
    throw Error(solver.origin.Field("eval_type"),
                Text(R"(eval_type is "detection", but the test net's output ")", test_net.blob_names()[id], "\" is ",
                     ToString(test_net.blobs()[id]->shape()),
                     "; end the test net in DetectionEvaluate, and leave other outputs to the training net"));
  }
  return std::make_unique<DetectionScore>(ApVersionOf(solver), solver.param.show_per_class_result());
}

}  // namespace framework::detection
