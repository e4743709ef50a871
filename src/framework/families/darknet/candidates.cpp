#include "framework/families/darknet/candidates.hpp"

#include "framework/families/darknet/layers/head_fields.hpp"
#include "framework/families/darknet/layers/yolo_boxes.hpp"
#include "framework/families/darknet/layers/yolo_v1.hpp"
#include "framework/families/darknet/yolo_detector.hpp"

namespace framework::darknet {
namespace {

void ReadCells(const Layer& layer, const Blob& head, std::int64_t image, std::vector<Candidate>& candidates) {
  const yolo::CellLayout layout = yolo::LayoutOfCells(layer, head, "its top");
  const float* values = head.cpu_data();
  for (std::int64_t cell = image * layout.area(); cell < (image + 1) * layout.area(); ++cell) {
    for (int slot = 0; slot < layout.slots; ++slot) {
      Candidate candidate{&layer, layout.Decode(values, cell, slot).corners(), values[layout.ConfidenceAt(cell, slot)]};
      for (int c = 0; c < layout.classes; ++c)
        candidate.scores.push_back(candidate.objectness * values[layout.ClassesAt(cell) + c]);
      candidates.push_back(std::move(candidate));
    }
  }
}

void ReadPredictors(const Layer& layer, const Blob& head, const Blob& input, std::int64_t image, float threshold,
                    std::vector<Candidate>& candidates) {
  const bool is_region = layer.type() == "Region";
  yolo::HeadFields fields;
  is_region ? fields.ReadRegion(layer) : fields.ReadYolo(layer);
  fields.Fit(layer, head, "its top");
  if (!is_region) fields.FitInput(layer, input, "the input");
  const yolo::Grid& grid = fields.grid();
  const float* values = head.cpu_data();
  const yolo::DecodeHead decoder{grid, fields.CodingOn(Device::kCpu), values, nullptr, nullptr};
  for (std::int64_t i = 0; i < grid.area() * grid.slots; ++i) {
    const yolo::Predictor p = grid.PredictorAt((image * grid.slots + i % grid.slots) * grid.area() + i / grid.slots);
    const float objectness = values[p.At(yolo::kObjectness)];
    if (!is_region && !(objectness > threshold)) continue;
    Candidate candidate{&layer, decoder.BoxOf(p).corners(), objectness};
    const float confidence = decoder.ConfidenceOf(p);
    for (int c = 0; c < grid.classes; ++c) candidate.scores.push_back(confidence * values[p.At(yolo::kFirstClass + c)]);
    if (grid.gaussian) {
      candidate.uncertainties = {values[p.UncertaintyAt(0)], values[p.UncertaintyAt(1)], values[p.UncertaintyAt(2)],
                                 values[p.UncertaintyAt(3)]};
    }
    candidates.push_back(std::move(candidate));
  }
}

}  // namespace

std::vector<Candidate> ReadCandidates(const Net& net, std::int64_t image, float threshold) {
  std::vector<Candidate> candidates;
  for (const auto& layer : net.layers()) {
    if (!IsHead(layer->param())) continue;
    const Blob& head = net.blob(layer->param().top(0));
    if (layer->type() == "YoloV1") {
      ReadCells(*layer, head, image, candidates);
    } else {
      ReadPredictors(*layer, head, *net.blobs()[net.input_ids().at(0)], image, threshold, candidates);
    }
  }
  return candidates;
}

}  // namespace framework::darknet
