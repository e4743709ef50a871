// ROIPooling divides each box into pooled_h x pooled_w bins of whole cells, and takes the maximum of each bin
// (Girshick, 2015). roi_layer.hpp gives the shapes.
#include "framework/layers/forks/roi_pooling.hpp"

#include "framework/layers/forks/roi_layer.hpp"

namespace framework {
namespace {

class ROIPoolingLayer final : public RoiLayer {
  void LayerSetUp(const Blobs& /*bottom*/, const Blobs& /*top*/) override {
    const caffe::ROIPoolingParameter& p = param().roi_pooling_param();
    ReadGrid("roi_pooling_param", p.pooled_h(), p.pooled_w(), p.spatial_scale());
  }

  void Reshape(const Blobs& bottom, const Blobs& top) override {
    ReshapeTables(bottom, top, /*weighted=*/false);
    chosen_.Resize(top[0]->count());
  }

  void Forward(Device device, const Blobs& bottom, const Blobs& top) override {
    const RoiGeometry geometry = PrepareForward(device, bottom, RoundedBins{});
    WithType(top[0]->format(device).type, [&]<class T>() {
      Launch(
          device, geometry.top,
          RoiMax<T>{geometry, bottom[0]->data<T>(device), top[0]->mutable_data<T>(device), chosen_.Overwrite(device)});
    });
  }

  void Backward(Device device, const Blobs& top, const std::vector<bool>& /*propagate_down*/,
                const Blobs& bottom) override {
    const RoiGeometry geometry = PrepareBackward(device, bottom);
    WithType(top[0]->format(device).type, [&]<class T>() {
      Launch(device, geometry.bottom,
             RoiMaxGradient<T>{geometry, top[0]->diff<T>(device), chosen_.Read(device),
                               bottom[0]->mutable_diff<T>(device)});
    });
  }

  Array<std::int32_t> chosen_;
};
REGISTER_LAYER("ROIPooling", ROIPoolingLayer);

}  // namespace
}  // namespace framework
