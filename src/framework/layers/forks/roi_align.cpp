// ROIAlign divides each box into pooled_h x pooled_w bins without rounding, and takes the mean of bilinear samples in
// each bin (He et al., 2017). roi_layer.hpp gives the shapes.
#include "framework/layers/forks/roi_align.hpp"

#include "framework/layers/forks/roi_layer.hpp"

namespace framework {
namespace {

class ROIAlignLayer final : public RoiLayer {
  void LayerSetUp(const Blobs& /*bottom*/, const Blobs& /*top*/) override {
    ReadGrid("roi_align_param", fields().pooled_h(), fields().pooled_w(), fields().spatial_scale());
    if (fields().sampling_ratio() > kLargestSide) {
      FailField("roi_align_param.sampling_ratio", " is ", fields().sampling_ratio(), "; use 1 to ", kLargestSide,
                ", or 0 for a sample in each cell");
    }
  }

  void Reshape(const Blobs& bottom, const Blobs& top) override { ReshapeTables(bottom, top, /*weighted=*/true); }

  void Forward(Device device, const Blobs& bottom, const Blobs& top) override {
    const RoiGeometry geometry =
        PrepareForward(device, bottom, SampledBins{fields().sampling_ratio(), fields().aligned()});
    WithType(top[0]->format(device).type, [&]<class T>() {
      Launch(device, geometry.top, RoiMean<T>{geometry, bottom[0]->data<T>(device), top[0]->mutable_data<T>(device)});
    });
  }

  void Backward(Device device, const Blobs& top, const std::vector<bool>& /*propagate_down*/,
                const Blobs& bottom) override {
    const RoiGeometry geometry = PrepareBackward(device, bottom);
    WithType(top[0]->format(device).type, [&]<class T>() {
      Launch(device, geometry.bottom,
             RoiMeanGradient<T>{geometry, top[0]->diff<T>(device), bottom[0]->mutable_diff<T>(device)});
    });
  }

  const caffe::ROIAlignParameter& fields() const { return param().roi_align_param(); }
};
REGISTER_LAYER("ROIAlign", ROIAlignLayer);

}  // namespace
}  // namespace framework
