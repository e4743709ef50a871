#include "framework/families/detection/layers/multibox_layer.hpp"

#include "framework/core/units.hpp"
#include "framework/layers/loss/loss_sum.hpp"

namespace framework::detection {

Extent MultiBoxLayer::CheckBottoms(const Blobs& bottom) const {
  const Coding fields = coding();
  const Blob& boxes = *bottom[2];
  if (boxes.num_axes() < 3 || boxes.num() != 1 || boxes.channels() != 2 || boxes.count() % 8 != 0) {
    Fail(Describe(bottom, 2), " has to be priors, 1 x 2 x 4P; join the tops of PriorBox layers along axis 2");
  }
  const std::int64_t priors = boxes.count() / 8;
  const std::int64_t offsets = fields.share_location ? 4 : 4 * fields.classes;
  if (ValuesPerItem(*bottom[0]) != priors * offsets) {
    Fail(Describe(bottom, 0), " has ", ValuesPerItem(*bottom[0]), " offsets for each image, but ",
         Plural(priors, "prior"), " need ", offsets, " each, or ", priors * offsets,
         "; make each head's num_output agree with its PriorBox");
  }
  if (bottom[1]->num() != bottom[0]->num()) {
    Fail(Describe(bottom, 0), " and ", Describe(bottom, 1), " have to have the same number of images");
  }
  if (const std::int64_t scores = ValuesPerItem(*bottom[1]); scores != priors * fields.classes) {
    FailField(Text(fields.message, ".num_classes"), " is ", fields.classes, ", so ", Plural(priors, "prior"), " need ",
              priors * fields.classes, " confidences for each image, but ", Describe(bottom, 1), " has ", scores,
              priors > 0 && scores % priors == 0 ? Text("; that would suit ", scores / priors, " classes")
                                                 : "; make each head's num_output agree with its PriorBox");
  }
  return {.outer = bottom[0]->num(), .channels = priors, .inner = fields.classes};
}

Predictions MultiBoxLayer::PredictionsOf(Device device, const Blobs& bottom) const {
  const Coding fields = coding();
  return {.offsets = bottom[0]->data(device),
          .priors = bottom[2]->data(device),
          .num_priors = bottom[2]->count() / 8,
          .sets = fields.share_location ? 1 : fields.classes,
          .code = fields.code == caffe::PriorBoxParameter::CORNER        ? BoxCode::kCorner
                  : fields.code == caffe::PriorBoxParameter::CORNER_SIZE ? BoxCode::kCornerSize
                                                                         : BoxCode::kCentreSize,
          .variance_in_target = fields.variance_in_target};
}

const Box* MultiBoxLayer::DecodeAll(Device device, const Blobs& bottom) {
  decoded_.Resize(bottom[0]->count() / 4);
  Box* boxes = decoded_.Overwrite(device);
  Launch(device, Indices{decoded_.size(), 16}, DecodeBoxes{PredictionsOf(device, bottom), boxes});
  return boxes;
}

}  // namespace framework::detection
