// What the losses share that always count every item, and divide by the size of the batch.
#pragma once

#include <string_view>

#include "framework/layer.hpp"

namespace framework {

// Throws if loss_param asks for anything else. `instead_of_ignoring` tells the user how to leave items out.
inline void RequirePerItemLoss(const Layer& layer, std::string_view instead_of_ignoring) {
  const caffe::LossParameter& fields = layer.param().loss_param();
  if (fields.has_ignore_label()) {
    layer.FailField("loss_param.ignore_label", " has no effect on this loss; remove it, and ", instead_of_ignoring);
  }
  if (fields.has_normalization() && fields.normalization() == caffe::LossParameter::NONE) {
    layer.FailField("loss_param.normalization",
                    " is NONE, but this loss is always divided by the batch's size; remove it, and raise loss_weight");
  }
}

}  // namespace framework
