// The base of the heads' losses. Bottom 0 is a head before its activation, and bottom 1 is the ground truth,
// (images, boxes, 5).
//
// Darknet defines these losses by their gradient, and derives the loss that it reports from that gradient. So the
// forward pass computes the gradient, and the backward pass only scales it. The gradient is a sum over the images,
// while the reported loss is a mean.
#pragma once

#include <cstdint>
#include <vector>

#include "framework/families/darknet/layers/head_fields.hpp"
#include "framework/families/darknet/layers/head_loss_kernels.hpp"
#include "framework/kit/array.hpp"
#include "framework/kit/portable_layer.hpp"

namespace framework::darknet::yolo {

class HeadLossLayer : public PortableLayer {
  Traits traits() const final { return {.backward_reads = Reads::kNothing, .replayable = true}; }
  bool HasGradient(int bottom) const final { return bottom == 0; }
  bool is_loss() const final { return true; }
  Footprint footprint(const Blobs& /*bottom*/, const Blobs& /*top*/) const final {
    return {0, deltas_.size() * std::int64_t{sizeof(float)}};
  }

  void Backward(Device device, const Blobs& top, const std::vector<bool>& propagate_down, const Blobs& bottom) final;

  virtual float gradient_factor() const { return 1; }

 protected:
  void Reshape(const Blobs& bottom, const Blobs& top) override;
  // Does the part of Reshape that holds for a head without anchors too.
  void FitArrays(const Blobs& bottom, const Blobs& top, std::int64_t predictors);

  HeadFields& head() { return head_; }
  GroundTruthBoxes GroundTruthOn(Device device, const Blob& labels) const {
    return {labels.data(device), labels.shape(1), head_.grid().classes};
  }
  float* DeltasOn(Device device) { return deltas_.Overwrite(device); }
  PredictorLoss* LossesOn(Device device) { return losses_.Overwrite(device); }

  // Sums one part of the predictors' losses into `loss`, averaged over the images. ReportedLossTerms has the details.
  void ReportLoss(Device device, bool is_box_loss, float weight, Blob& loss);

 private:
  HeadFields head_;
  std::int64_t images_ = 0;
  Array<float> deltas_;
  Array<PredictorLoss> losses_;
};

}  // namespace framework::darknet::yolo
