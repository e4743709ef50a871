// Some detectors' forks have settings that their nets do not state, but that the nets' layers show.
#include <glog/logging.h>

#include <algorithm>
#include <cmath>
#include <set>
#include <vector>

#include "framework/io/upgrade/upgrades.hpp"

namespace framework {
namespace {

using Layer = caffe::LayerParameter;

bool HasWeights(const Layer& layer) { return layer.has_convolution_param() || layer.has_inner_product_param(); }
bool IsPriorBox(const Layer& layer) { return layer.type() == "PriorBox"; }

// Returns the nearest layers of a kind that a bottom of layer `reader` is computed from, in the order of the net.
std::vector<Layer*> Nearest(NetDefinition& net, int reader, int bottom, bool (*is_wanted)(const Layer&)) {
  std::vector<Layer*> found;
  std::set<std::string> blobs = {net.param.layer(reader).bottom(bottom)};
  for (int i = reader - 1; i >= 0 && !blobs.empty(); --i) {
    Layer& layer = *net.param.mutable_layer(i);
    std::size_t written = 0;
    for (const std::string& top : layer.top()) written += blobs.erase(top);
    if (written == 0) continue;
    if (is_wanted(layer)) {
      found.push_back(&layer);
    } else if (!layer.bottom().empty()) {
      // A pooling over regions only follows its second bottom's boxes.
      blobs.insert(layer.bottom().begin(),
                   layer.type() == "Concat" ? layer.bottom().end() : layer.bottom().begin() + 1);
    }
  }
  std::ranges::reverse(found);
  return found;
}

// Returns the number of SSD's priors in a cell, or 0 if the layer says how it repeats them.
std::int64_t PlainPriors(const caffe::PriorBoxParameter& p) {
  if (p.has_denser_prior_boxes() || p.has_face_boxes() || !p.offset_h().empty()) return 0;
  std::set<std::int64_t> ratios = {0};  // Their logarithms, rounded.
  for (const float ratio : p.aspect_ratio()) {
    const std::int64_t key = ratio > 0 && std::isfinite(ratio) ? std::llround(1e4 * std::log(ratio)) : 0;
    ratios.insert({key, p.flip() ? -key : key});
  }
  return p.min_size_size() * std::ssize(ratios) + p.max_size_size();
}

// TextBoxes and FaceBoxes changed the code of PriorBox, and only the size of the location heads shows that.
void InferPriors(NetDefinition& net, int reader) {
  constexpr std::int64_t kFaceBoxesPriors = 21;
  const std::vector<Layer*> heads = Nearest(net, reader, 0, HasWeights);
  const std::vector<Layer*> priors = Nearest(net, reader, 2, IsPriorBox);
  if (heads.empty() || heads.size() != priors.size()) return;
  bool is_text = true;
  bool is_face = priors[0]->prior_box_param().min_size_size() == 3;
  for (std::size_t i = 0; i < heads.size(); ++i) {
    const std::int64_t plain = PlainPriors(priors[i]->prior_box_param());
    const std::int64_t offsets = heads[i]->convolution_param().num_output();
    if (plain == 0) return;
    is_text = is_text && offsets == 8 * plain;
    is_face = is_face && offsets == 4 * (i == 0 && plain == 3 ? kFaceBoxesPriors : plain);
  }
  is_face = is_face && heads[0]->convolution_param().num_output() == 4 * kFaceBoxesPriors;
  if (!is_text && !is_face) return;
  LOG(INFO) << "The location heads fit the priors of " << (is_text ? "TextBoxes" : "FaceBoxes")
            << ", so those are used";
  for (Layer* layer : priors) {
    if (is_text) layer->mutable_prior_box_param()->set_denser_prior_boxes(true);
    if (is_face) layer->mutable_prior_box_param()->set_face_boxes(true);
  }
}

bool ReadsPriorsOfOneClass(const Layer& layer) {
  const auto fits = [](const auto& fields) { return fields.num_classes() == 2 && fields.share_location(); };
  return layer.bottom_size() >= 3 && (fits(layer.detection_output_param()) || fits(layer.multibox_loss_param()));
}

// py-faster-rcnn and py-R-FCN keep these in the options of their training scripts. The native layers that stand in for
// their modules read them here.
void InferRegionSampling(NetDefinition& net, Layer& targets) {
  if (targets.has_proposal_target_param() || targets.top_size() < 3) return;
  caffe::ProposalTargetParameter& fields = *targets.mutable_proposal_target_param();
  const bool mines = std::ranges::any_of(net.param.layer(), &Layer::has_box_annotator_ohem_param);
  if (mines) fields.set_batch_size(0);
  for (int i = 0; i < net.param.layer_size(); ++i) {
    Layer& layer = *net.param.mutable_layer(i);
    if (mines && layer.python_param().module() == "rpn.proposal_layer" && !layer.has_proposal_param()) {
      layer.mutable_proposal_param()->set_pre_nms_topn(6000);
      layer.mutable_proposal_param()->set_post_nms_topn(300);
    }
    if (layer.type() != "SmoothL1Loss" || layer.bottom_size() < 2 || layer.bottom(1) != targets.top(2)) continue;
    const std::vector<Layer*> predictors = Nearest(net, i, 0, HasWeights);
    if (predictors.size() == 1) fields.set_predictor(predictors[0]->name());
  }
}

}  // namespace

void InferDetectorSettings(NetDefinition& net) {
  for (int i = 0; i < net.param.layer_size(); ++i) {
    Layer& layer = *net.param.mutable_layer(i);
    if (ReadsPriorsOfOneClass(layer)) InferPriors(net, i);
    if (layer.python_param().module() == "rpn.proposal_target_layer") InferRegionSampling(net, layer);
  }
}

}  // namespace framework
