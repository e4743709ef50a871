#include "framework/families/darknet/layers/head_loss_layer.hpp"

#include <algorithm>

#include "framework/kit/total.hpp"

namespace framework::darknet::yolo {

void HeadLossLayer::Reshape(const Blobs& bottom, const Blobs& top) {
  head_.Fit(*this, *bottom[0], Describe(bottom, 0));
  FitArrays(bottom, top, head_.grid().predictors());
}

void HeadLossLayer::FitArrays(const Blobs& bottom, const Blobs& top, std::int64_t predictors) {
  images_ = bottom[0]->num();
  const Blob& labels = *bottom[1];
  if (labels.num_axes() != 3 || labels.num() != bottom[0]->num() || labels.shape(2) != GroundTruthBoxes::kColumns) {
    Fail(Describe(bottom, 1), " has to be ", bottom[0]->num(), " x boxes x 5, with rows of x, y, width, height, class");
  }
  deltas_.Resize(bottom[0]->count());
  losses_.Resize(predictors);
  top[0]->Reshape({});
}

void HeadLossLayer::ReportLoss(Device device, bool is_box_loss, float weight, Blob& loss) {
  const auto images = static_cast<float>(std::max<std::int64_t>(images_, 1));
  AddUp(device, workspace(), losses_.size(),
        ReportedLossTerms{losses_.Read(device), is_box_loss, weight / images, loss.mutable_data(device)});
}

void HeadLossLayer::Backward(Device device, const Blobs& top, const std::vector<bool>& /*propagate_down*/,
                             const Blobs& bottom) {
  Launch(device, Indices{deltas_.size()},
         GradientFromDeltas{deltas_.Read(device), top[0]->diff(device), gradient_factor(),
                            bottom[0]->mutable_diff(device)});
}

}  // namespace framework::darknet::yolo
