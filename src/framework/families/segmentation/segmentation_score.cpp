#include "framework/families/segmentation/segmentation_score.hpp"

#include <algorithm>

namespace framework::segmentation {
namespace {

bool IsSegAccuracy(const Net& net, int output) {
  return std::ranges::any_of(net.layers(), [&](const auto& layer) {
    return layer->type() == "SegAccuracy" && layer->param().top(0) == net.blob_names()[output];
  });
}

}  // namespace

void AddSegAccuracy(NetDefinition& net) {
  const auto has = [&](std::string_view type) {
    return std::ranges::find(net.param.layer(), type, &caffe::LayerParameter::type) != net.param.layer().end();
  };
  if (has("SegAccuracy") || !(has("DenseImageData") || has("ImageSegData"))) return;
  for (int i = 0, count = net.param.layer_size(); i < count; ++i) {
    caffe::LayerParameter layer = net.param.layer(i);
    const caffe::AccuracyParameter fields = layer.accuracy_param();
    if (layer.type() != "Accuracy" || layer.top().empty() || fields.top_k() != 1 || fields.axis() != 1) continue;
    const std::string top = layer.top(0) + "_by_pixel";
    layer.set_type("SegAccuracy");
    layer.set_name(top);
    layer.clear_top();
    layer.add_top(top);
    layer.clear_loss_weight();
    layer.clear_accuracy_param();
    if (fields.has_ignore_label()) layer.mutable_seg_accuracy_param()->add_ignore_label(fields.ignore_label());
    *net.param.add_layer() = std::move(layer);
  }
}

bool SegmentationScore::Suits(const Net& net) {
  return std::ranges::any_of(net.output_ids(), [&](int output) { return IsSegAccuracy(net, output); });
}

void SegmentationScore::AddOutputs(const Net& net, const PassResults& results, double weight) {
  PassResults others = results;
  for (std::size_t i = 0; i < results.outputs.size(); ++i) {
    if (!IsSegAccuracy(net, net.output_ids()[i])) continue;
    counts_[net.blob_names()[net.output_ids()[i]]].AddList(results.counts.at(i));
    others.outputs[i].clear();
  }
  means_.Add(net, others, weight);
}

std::vector<OutputValue> SegmentationScore::Summarize() const {
  std::vector<OutputValue> lines = means_.Summarize();
  for (const auto& [output, counts] : counts_) {
    const std::string prefix = counts_.size() > 1 ? output + '/' : "";
    lines.push_back({.name = prefix + "pixel_accuracy", .value = static_cast<float>(counts.PixelAccuracy())});
    lines.push_back({.name = prefix + "mean_class_accuracy", .value = static_cast<float>(counts.MeanClassAccuracy())});
    lines.push_back({.name = prefix + "mean_iou", .value = static_cast<float>(counts.MeanIoU())});
  }
  return lines;
}

}  // namespace framework::segmentation
