// Where forks gave one name to different layers, the rest of the net often shows which fork it was written for.
#include <glog/logging.h>

#include <algorithm>

#include "framework/io/upgrade/upgrades.hpp"

namespace framework {
namespace {

using Layer = caffe::LayerParameter;

template <class Predicate>
bool Has(const NetDefinition& net, const Predicate& predicate) {
  return std::ranges::any_of(net.param.layer(), predicate);
}

bool HasType(const NetDefinition& net, std::string_view type) {
  return Has(net, [&](const Layer& layer) { return layer.type() == type; });
}

bool IsOfCaffeWindows(const Layer& layer) {
  return layer.type() == "Flip" || layer.type() == "LabelSpecificAdd" || layer.has_normalize_param() ||
         layer.softmax_param().has_normalize_type() || layer.inner_product_param().has_normalize() ||
         layer.accuracy_param().has_min_is_better();
}

// A Normalize without settings is SSD's, with a scale, unless the net was written for another fork.
void InferNormalize(NetDefinition& net) {
  const bool is_person_search = net.param.has_mem_param();
  if (!is_person_search && !Has(net, IsOfCaffeWindows)) return;
  for (Layer& layer : *net.param.mutable_layer()) {
    if (layer.type() != "Normalize" || layer.has_norm_param() || layer.has_normalize_param()) continue;
    if (is_person_search) {
      layer.mutable_norm_param()->set_scale_term(false);
    } else {
      layer.mutable_normalize_param();
      if (layer.softmax_param().normalize_type() == "L2") layer.clear_softmax_param();
    }
  }
}

// L-Softmax is known by its margin, and Residual Attention by an Interp that takes its size from a second bottom.
void InferSpread(NetDefinition& net) {
  const auto shows_it = [](const Layer& layer) {
    return layer.type() == "LargeMarginInnerProduct" || (layer.type() == "Interp" && layer.bottom_size() == 2);
  };
  if (!Has(net, shows_it)) return;
  for (Layer& layer : *net.param.mutable_layer()) {
    const caffe::BNParameter& fields = layer.bn_param();
    const bool has_two_blobs = fields.has_scale_filler() || fields.has_shift_filler() || fields.has_bn_mode();
    if (layer.type() != "BN" || has_two_blobs || fields.has_spread()) continue;
    layer.mutable_bn_param()->set_spread(caffe::BNParameter::INVERSE_DEVIATION);
  }
}

// HED, RCF and DSS share their data layer, and differ in its labels, their loss and their crops.
void InferEdgeDetector(NetDefinition& net) {
  const auto is_open = [](const Layer& layer) {
    const caffe::ImageDataParameter& fields = layer.image_data_param();
    return layer.type() == "ImageLabelmapData" && !fields.has_normalize() && !fields.has_map_values();
  };
  if (!Has(net, is_open)) return;
  const bool is_rcf = HasType(net, "AutoCrop");
  LOG(INFO) << "Reading the net as " << (is_rcf ? "RCF" : "HED")
            << " does, with a balanced loss and with crops that follow its geometry. To read it as Caffe does, state "
               "image_data_param.map_values";
  for (Layer& layer : *net.param.mutable_layer()) {
    if (is_open(layer)) {
      layer.mutable_image_data_param()->set_map_values(is_rcf ? caffe::ImageDataParameter::FRACTION
                                                              : caffe::ImageDataParameter::BINARY);
    } else if (layer.type() == "SigmoidCrossEntropyLoss" && !layer.loss_param().has_balance()) {
      layer.mutable_loss_param()->set_balance(is_rcf ? 1.1F : 1);
    } else if (layer.type() == "Crop" && !layer.has_crop_param() && !is_rcf) {
      layer.set_type("AutoCrop");
    }
  }
}

}  // namespace

void InferForkMeanings(NetDefinition& net) {
  InferNormalize(net);
  InferSpread(net);
  InferEdgeDetector(net);
}

}  // namespace framework
