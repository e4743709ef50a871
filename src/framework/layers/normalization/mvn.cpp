// MVN normalises the mean and the variance of each row: y = (x - mean) / (standard deviation + eps). Without
// `normalize_variance`, y = x - mean. A row is one channel of one item, or with `across_channels` a whole item.
#include "framework/layers/normalization/mvn.hpp"

#include <algorithm>

#include "framework/kit/portable_layer.hpp"
#include "framework/kit/total.hpp"

namespace framework {
namespace {

class MVNLayer final : public PortableLayer {
  Arity arity() const override { return Arity::Exactly(1, 1); }
  Traits traits() const override {
    return {.backward_reads = fields().normalize_variance() ? Reads::kTop : Reads::kNothing,
            .in_place = true,
            .replayable = true};
  }

  void LayerSetUp(const Blobs& /*bottom*/, const Blobs& /*top*/) override {
    if (!(fields().eps() >= 0)) FailField("mvn_param.eps", " is ", fields().eps(), "; use 0 or more");
  }

  void Reshape(const Blobs& bottom, const Blobs& top) override {
    const Blob& x = *bottom[0];
    const int axis = std::min(fields().across_channels() ? 1 : 2, x.num_axes());
    matrix_ = {.outer = 1, .channels = x.count(0, axis), .inner = x.count(axis)};
    rows_.Resize(matrix_.channels);
    top[0]->ReshapeLike(x);
  }

  void Forward(Device device, const Blobs& bottom, const Blobs& top) override {
    const MvnRows rows = RowsOn(device);
    const float* x = bottom[0]->data(device);
    for (const bool centred : {false, true}) {
      Launch(device, ChannelSums{matrix_, &workspace()}, MvnMoments{rows, x, centred});
    }
    Launch(device, Channels{matrix_}, Mvn{rows, x, top[0]->mutable_data(device)});
  }

  void Backward(Device device, const Blobs& top, const std::vector<bool>& /*propagate_down*/,
                const Blobs& bottom) override {
    const MvnRows rows = RowsOn(device);
    const float* dy = top[0]->diff(device);
    const float* y = fields().normalize_variance() ? top[0]->data(device) : nullptr;
    AddUp(device, workspace(), matrix_.inner, MvnGradientTerms{rows, dy, y}, matrix_.channels);
    Launch(device, Channels{matrix_}, MvnGradient{rows, dy, y, bottom[0]->mutable_diff(device)});
  }

  const caffe::MVNParameter& fields() const { return param().mvn_param(); }
  MvnRows RowsOn(Device device) {
    return {rows_.Modify(device), static_cast<double>(matrix_.inner), fields().normalize_variance(), fields().eps()};
  }

  Extent matrix_;
  Array<MvnRow> rows_;
};
REGISTER_LAYER("MVN", MVNLayer);

}  // namespace
}  // namespace framework
