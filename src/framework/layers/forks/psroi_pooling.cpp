// PSROIPooling divides each box into G x G bins, and takes the mean of each from a channel of its own (Dai et al.,
// 2016). The bottoms are maps (N, D G G, H, W) and R boxes, and the top is (R, D, G, G).
#include "framework/layers/forks/psroi_pooling.hpp"

#include "framework/layers/forks/roi_layer.hpp"

namespace framework {
namespace {

class PSROIPoolingLayer final : public RoiLayer {
  Traits traits() const override { return {.backward_reads = Reads::kNothing, .replayable = true}; }

  void LayerSetUp(const Blobs& /*bottom*/, const Blobs& /*top*/) override {
    if (side() < 1 || side() > kLargestSide) {
      FailField("psroi_pooling_param.group_size", " is ", side(), "; use 1 to ", kLargestSide);
    }
    ReadGrid("psroi_pooling_param", fields().group_size(), fields().group_size(), fields().spatial_scale());
  }

  void Reshape(const Blobs& bottom, const Blobs& top) override {
    const std::int64_t outputs = fields().output_dim();
    if (bottom[0]->channels() != outputs * side() * side()) {
      FailField("psroi_pooling_param.output_dim", " is ", outputs, " and group_size is ", side(), ", which needs ",
                outputs * side() * side(), " channels, but ", Describe(bottom, 0), " has ", bottom[0]->channels());
    }
    ReshapeTables(bottom, top, /*weighted=*/false, outputs);
  }

  void Forward(Device device, const Blobs& bottom, const Blobs& top) override {
    const RoiGeometry geometry = PrepareForward(device, bottom, TouchedBins{}, /*covers_whole_pixels=*/true);
    Launch(device, Indices{top[0]->count(), 8},
           PositionSensitiveMean{geometry, bottom[0]->data(device), top[0]->mutable_data(device)});
  }

  void Backward(Device device, const Blobs& top, const std::vector<bool>& /*propagate_down*/,
                const Blobs& bottom) override {
    const RoiGeometry geometry = PrepareBackward(device, bottom);
    Launch(device, Indices{bottom[0]->count(), top[0]->num()},
           PositionSensitiveGradient{geometry, top[0]->diff(device), bottom[0]->mutable_diff(device)});
  }

  const caffe::PSROIPoolingParameter& fields() const { return param().psroi_pooling_param(); }
  std::int64_t side() const { return fields().group_size(); }
};
REGISTER_LAYER("PSROIPooling", PSROIPoolingLayer);

}  // namespace
}  // namespace framework
