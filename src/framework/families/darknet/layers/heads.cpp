// Region and Yolo activate a detector's last convolution. RegionLoss and YoloLoss train it, and read it as it was.
#include <algorithm>

#include "framework/families/darknet/layers/head_fields.hpp"
#include "framework/families/darknet/layers/region_kernels.hpp"
#include "framework/families/darknet/layers/yolo_kernels.hpp"
#include "framework/kit/portable_layer.hpp"
#include "framework/kit/total.hpp"

namespace framework::darknet::yolo {
namespace {

YoloActivation ActivationOf(const caffe::YoloParameter& fields) { return {fields.scale_x_y(), fields.new_coords()}; }

class ActivationLayer : public PortableLayer {
  Arity arity() const final { return Arity::Exactly(1, 1); }
  Traits traits() const final { return {.backward_reads = Reads::kNothing, .replayable = true}; }
  bool HasGradient(int /*bottom*/) const final { return false; }

  void Reshape(const Blobs& bottom, const Blobs& top) final {
    head_.Fit(*this, *bottom[0], Describe(bottom, 0));
    top[0]->ReshapeLike(*bottom[0]);
  }

 protected:
  HeadFields& head() { return head_; }

 private:
  HeadFields head_;
};

class RegionLayer final : public ActivationLayer {
  void LayerSetUp(const Blobs& /*bottom*/, const Blobs& /*top*/) override { head().ReadRegion(*this); }

  void Forward(Device device, const Blobs& bottom, const Blobs& top) override {
    Launch(device, head().grid().EachPredictor(),
           ActivateRegion{head().grid(), param().region_param().softmax(), bottom[0]->data(device),
                          top[0]->mutable_data(device)});
  }
};
REGISTER_LAYER("Region", RegionLayer);

class YoloLayer final : public ActivationLayer {
  void LayerSetUp(const Blobs& /*bottom*/, const Blobs& /*top*/) override { head().ReadYolo(*this); }

  void Forward(Device device, const Blobs& bottom, const Blobs& top) override {
    Launch(device, Indices{top[0]->count(), 8},
           ActivateYolo{head().grid(), ActivationOf(param().yolo_param()), bottom[0]->data(device),
                        top[0]->mutable_data(device)});
  }
};
REGISTER_LAYER("Yolo", YoloLayer);

// The forward pass works out the gradient, since the loss that is reported follows from that. It is a sum over the
// images, and the reported loss their mean.
class HeadLossLayer : public PortableLayer {
  Traits traits() const final { return {.backward_reads = Reads::kNothing, .replayable = true}; }
  bool HasGradient(int bottom) const final { return bottom == 0; }
  bool is_loss() const final { return true; }
  Footprint footprint(const Blobs& /*bottom*/, const Blobs& /*top*/) const final {
    return {0, descent_.size() * std::int64_t{sizeof(float)}};
  }

  void Backward(Device device, const Blobs& top, const std::vector<bool>& /*propagate_down*/,
                const Blobs& bottom) final {
    Launch(device, Indices{descent_.size()},
           GradientFromDescent{descent_.Read(device), top[0]->diff(device), gradient_factor(),
                               bottom[0]->mutable_diff(device)});
  }

  virtual float gradient_factor() const { return 1; }

 protected:
  void Reshape(const Blobs& bottom, const Blobs& top) override {
    head_.Fit(*this, *bottom[0], Describe(bottom, 0));
    const Blob& labels = *bottom[1];
    if (labels.num_axes() != 3 || labels.num() != bottom[0]->num() || labels.shape(2) != GroundTruthBoxes::kColumns) {
      Fail(Describe(bottom, 1), " has to be ", bottom[0]->num(),
           " x boxes x 5, with rows of x, y, width, height, class");
    }
    descent_.Resize(bottom[0]->count());
    shares_.Resize(head_.grid().predictors());
    top[0]->Reshape({});
  }

  HeadFields& head() { return head_; }
  GroundTruthBoxes GroundTruthOn(Device device, const Blob& labels) const {
    return {labels.data(device), labels.shape(1), head_.grid().classes};
  }
  float* DescentOn(Device device) { return descent_.Overwrite(device); }
  LossShare* SharesOn(Device device) { return shares_.Overwrite(device); }

  void Report(Device device, bool of_misfit, float weight, Blob& loss) {
    const auto images = static_cast<float>(std::max<std::int64_t>(head_.grid().images, 1));
    AddUp(device, workspace(), shares_.size(),
          LossShares{shares_.Read(device), of_misfit, weight / images, loss.mutable_data(device)});
  }

 private:
  HeadFields head_;
  Array<float> descent_;
  Array<LossShare> shares_;
};

// The third bottom, if there is one, is an ImageCounter's top.
class RegionLossLayer final : public HeadLossLayer {
  Arity arity() const override { return {2, 3, 1, 1}; }

  void LayerSetUp(const Blobs& /*bottom*/, const Blobs& /*top*/) override { head().ReadRegion(*this); }

  void Reshape(const Blobs& bottom, const Blobs& top) override {
    HeadLossLayer::Reshape(bottom, top);
    if (bottom.size() == 3 && bottom[2]->count() != 1) Fail(Describe(bottom, 2), " has to be one count of images");
  }

  void Forward(Device device, const Blobs& bottom, const Blobs& top) override {
    const caffe::RegionParameter& p = param().region_param();
    Launch(device, head().grid().EachPredictor(),
           RegionDescent{.grid = head().grid(),
                         .coding = head().CodingOn(device),
                         .ground_truths = GroundTruthOn(device, *bottom[1]),
                         .x = bottom[0]->data(device),
                         .seen = bottom.size() == 3 ? bottom[2]->data(device) : nullptr,
                         .descent = DescentOn(device),
                         .shares = SharesOn(device),
                         .softmax = p.softmax(),
                         .bias_match = p.bias_match(),
                         .rescore = p.rescore(),
                         .focal_loss = p.focal_loss(),
                         .thresh = p.thresh(),
                         .coord_scale = p.coord_scale(),
                         .object_scale = p.object_scale(),
                         .noobject_scale = p.noobject_scale(),
                         .class_scale = p.class_scale()});
    Report(device, /*of_misfit=*/false, p.reported_share(), *top[0]);
  }
};
REGISTER_LAYER("RegionLoss", RegionLossLayer);

// The third bottom is the net's input, of which only the size matters.
class YoloLossLayer final : public HeadLossLayer {
  Arity arity() const override { return Arity::Exactly(3, 1); }
  float gradient_factor() const override { return fields().delta_normalizer(); }

  void LayerSetUp(const Blobs& /*bottom*/, const Blobs& /*top*/) override {
    head().ReadYolo(*this);
    if (!(fields().max_delta() > 0))
      FailField("yolo_param.max_delta", " is ", fields().max_delta(), "; use more than 0");
    const auto& counters = fields().counters_per_class();
    if (counters.empty()) return;
    if (counters.size() != head().grid().classes) {
      FailField("yolo_param.counters_per_class", " needs a count for each of the ", head().grid().classes, " classes");
    }
    const float most = std::max(std::ranges::max(counters), 1.F);
    class_weights_.Resize(counters.size());
    std::ranges::transform(counters, class_weights_.Overwrite(Device::kCpu),
                           [&](float count) { return std::min(most / std::max(count, 1.F), fields().max_delta()); });
  }

  void Reshape(const Blobs& bottom, const Blobs& top) override {
    HeadLossLayer::Reshape(bottom, top);
    head().FitInput(*this, *bottom[2], Describe(bottom, 2));
  }

  void Forward(Device device, const Blobs& bottom, const Blobs& top) override {
    const caffe::YoloParameter& p = fields();
    Launch(device, head().grid().EachPredictor(),
           YoloDescent{.grid = head().grid(),
                       .coding = head().CodingOn(device),
                       .anchors = head().anchors(),
                       .activation = ActivationOf(p),
                       .ground_truths = GroundTruthOn(device, *bottom[1]),
                       .class_weights = class_weights_.size() > 0 ? class_weights_.Read(device) : nullptr,
                       .x = bottom[0]->data(device),
                       .descent = DescentOn(device),
                       .shares = SharesOn(device),
                       .ignore_thresh = p.ignore_thresh(),
                       .truth_thresh = p.truth_thresh(),
                       .iou_thresh = p.iou_thresh(),
                       .iou_thresh_kind = static_cast<Measure>(p.iou_thresh_kind()),
                       .iou_loss = static_cast<Measure>(p.iou_loss()),
                       .iou_normalizer = p.iou_normalizer(),
                       .obj_normalizer = p.obj_normalizer(),
                       .cls_normalizer = p.cls_normalizer(),
                       .max_delta = p.max_delta(),
                       .label_smooth_eps = p.label_smooth_eps(),
                       .objectness_smooth = p.objectness_smooth(),
                       .focal_loss = p.focal_loss()});
    const bool by_overlap = p.iou_loss() != caffe::YoloParameter::MSE;
    Report(device, /*of_misfit=*/false, p.reported_share() * (by_overlap ? p.obj_normalizer() : 1), *top[0]);
    if (by_overlap) Report(device, /*of_misfit=*/true, p.reported_share() * p.iou_normalizer(), *top[0]);
  }

  const caffe::YoloParameter& fields() const { return param().yolo_param(); }

  Array<float> class_weights_;
};
REGISTER_LAYER("YoloLoss", YoloLossLayer);

}  // namespace
}  // namespace framework::darknet::yolo
