// The base of layers whose first three bottoms are SSD's offsets, confidences and priors.
#pragma once

#include <cstdint>
#include <string_view>

#include "framework/families/detection/layers/priors.hpp"
#include "framework/families/detection/nms.hpp"
#include "framework/kit/portable_layer.hpp"

namespace framework::detection {

class MultiBoxLayer : public PortableLayer {
 protected:
  // The fields that the messages of these layers have in common.
  struct Coding {
    std::string_view message;
    std::int64_t classes = 0;
    bool share_location = true;
    caffe::PriorBoxParameter::CodeType code = caffe::PriorBoxParameter::CORNER;
    bool variance_in_target = false;
  };
  virtual Coding coding() const = 0;

  // Checks that the three bottoms agree, and returns images x priors x classes.
  Extent CheckBottoms(const Blobs& bottom) const;
  Predictions PredictionsOf(Device device, const Blobs& bottom) const;
  // Decodes every predicted box. The result is valid until the next call.
  const Box* DecodeAll(Device device, const Blobs& bottom);

 private:
  Array<Box> decoded_;
};

}  // namespace framework::detection
