// The base of a layer that turns predictions and their targets into one number.
#pragma once

#include <cfloat>
#include <string>

#include "caffe/blob.hpp"
#include "caffe/layer.hpp"

namespace caffe {

constexpr float kLOG_THRESHOLD = 1e-20F;

template <typename Dtype>
class LossLayer : public Layer<Dtype> {
 public:
  explicit LossLayer(const LayerParameter& param) : Layer<Dtype>(param) {}

  void LayerSetUp(const detail::Blobs& /*bottom*/, const detail::Blobs& /*top*/) override {
    if (this->layer_param_.loss_weight().empty()) this->layer_param_.add_loss_weight(1);
  }
  void Reshape(const detail::Blobs& bottom, const detail::Blobs& top) override {
    if (bottom.size() > 1 && bottom[0]->shape(0) != bottom[1]->shape(0)) {
      detail::Fail("its bottoms have " + std::to_string(bottom[0]->shape(0)) + " and " +
                   std::to_string(bottom[1]->shape(0)) + " items; give each prediction one target");
    }
    top[0]->Reshape(vector<int>());
  }

  int ExactNumBottomBlobs() const override { return 2; }
  int ExactNumTopBlobs() const override { return 1; }
  bool AutoTopBlobs() const override { return true; }
  bool AllowForceBackward(int bottom_index) const override { return bottom_index != 1; }

  // The SSD fork's losses divide by this. A `valid_count` of -1 means that every label counts.
  static Dtype GetNormalizer(LossParameter_NormalizationMode mode, int outer_num, int inner_num, int valid_count) {
    int count = outer_num * inner_num;
    if (mode == LossParameter::VALID && valid_count != -1) count = valid_count;
    if (mode == LossParameter::BATCH_SIZE) count = outer_num;
    return mode == LossParameter::NONE ? 1 : std::max(count, 1);
  }
};

}  // namespace caffe
