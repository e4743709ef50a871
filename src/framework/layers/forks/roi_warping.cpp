// ROIWarping takes pooled_h x pooled_w bilinear samples of each box (Dai et al., 2016). roi_layer.hpp gives the shapes.
// The original also has a gradient for the boxes, which this layer lacks.
#include "framework/layers/forks/roi_warping.hpp"

#include "framework/layers/forks/roi_align.hpp"
#include "framework/layers/forks/roi_layer.hpp"

namespace framework {
namespace {

class ROIWarpingLayer final : public RoiLayer {
  bool HasGradient(int /*bottom*/) const override { return true; }

  void LayerSetUp(const Blobs& /*bottom*/, const Blobs& /*top*/) override {
    const caffe::ROIPoolingParameter& p = param().roi_warping_param();
    ReadGrid("roi_warping_param", p.pooled_h(), p.pooled_w(), p.spatial_scale());
  }

  void Reshape(const Blobs& bottom, const Blobs& top) override { ReshapeTables(bottom, top, /*weighted=*/true); }

  void Forward(Device device, const Blobs& bottom, const Blobs& top) override {
    const RoiGeometry geometry = PrepareForward(device, bottom, WarpedBins{});
    WithType(top[0]->format(device).type, [&]<class T>() {
      Launch(device, geometry.top, RoiMean<T>{geometry, bottom[0]->data<T>(device), top[0]->mutable_data<T>(device)});
    });
  }

  void Backward(Device device, const Blobs& top, const std::vector<bool>& propagate_down,
                const Blobs& bottom) override {
    if (propagate_down[1]) {
      Fail("the net needs the gradient of its boxes, which is not supported; to train without it, add ",
           "propagate_down: [true, false]");
    }
    const RoiGeometry geometry = PrepareBackward(device, bottom);
    WithType(top[0]->format(device).type, [&]<class T>() {
      Launch(device, geometry.bottom,
             RoiMeanGradient<T>{geometry, top[0]->diff<T>(device), bottom[0]->mutable_diff<T>(device)});
    });
  }
};
REGISTER_LAYER("ROIWarping", ROIWarpingLayer);

}  // namespace
}  // namespace framework
