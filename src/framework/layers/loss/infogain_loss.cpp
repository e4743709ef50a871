// InfogainLoss is the cross-entropy of p = softmax(x) against the label's row of a K x K matrix H:
//
//   loss = -sum over positions and classes k of H[label, k] log p[k]
//
// The sum is divided as loss_param says. With the identity matrix, this is SoftmaxWithLoss. The matrix is the third
// bottom, or comes from a file. An optional second top receives p, and passes no gradient back.
#include "framework/layers/loss/infogain_loss.hpp"

#include "framework/compute/copy.hpp"
#include "framework/io/blob_proto.hpp"
#include "framework/io/files.hpp"
#include "framework/layers/activation/softmax.hpp"
#include "framework/layers/loss/classifier_layer.hpp"
#include "framework/layers/loss/loss_sum.hpp"

namespace framework {
namespace {

class InfogainLossLayer final : public ClassifierLayer {
  Arity arity() const override { return {2, 3, 1, 2}; }
  Traits traits() const override { return {.backward_reads = Reads::kBottom, .replayable = true}; }
  bool is_loss() const override { return true; }

  void LayerSetUp(const Blobs& bottom, const Blobs& /*top*/) override {
    if (bottom.size() == 3) return;
    if (fields().source().empty()) {
      FailField("infogain_loss_param.source", " is missing; name the file of the matrix, or give it as a third bottom");
    }
    ReadBlobFile(ResolvePath(fields().source(), origin().file()), stored_gain_);
  }

  void Reshape(const Blobs& bottom, const Blobs& top) override {
    lines_ = LinesOfScores(bottom, "infogain_loss_param.axis", fields().axis());
    if (const std::int64_t count = Gain(bottom).count(); count != Count({classes(), classes()})) {
      Fail("the matrix in ", bottom.size() == 3 ? Describe(bottom, 2) : fields().source(), " has ", count,
           " values, but ", Describe(bottom, 0), " scores ", classes(), " classes; give ", classes(), " x ", classes());
    }
    probability_.ReshapeLike(*bottom[0]);
    top[0]->Reshape({});
    if (top.size() == 2) top[1]->ReshapeLike(*bottom[0]);
  }

  void Forward(Device device, const Blobs& bottom, const Blobs& top) override {
    Launch(device, lines_, Softmax{bottom[0]->data(device), probability_.mutable_data(device)});
    const LossDivisor divisor =
        DivisorOf(param().loss_param(), caffe::LossParameter::VALID, lines_.extent.outer, lines_.count());
    sum_.Forward(device, workspace(), Formula(device, bottom, nullptr), bottom[0]->count(), divisor, *top[0]);
    if (top.size() == 2) CopyData(device, probability_, *top[1]);
  }

  void Backward(Device device, const Blobs& top, const std::vector<bool>& /*propagate_down*/,
                const Blobs& bottom) override {
    auto* row_sums = workspace().Temporary<float>(device, classes());
    Launch(device, Lines{{.outer = classes(), .channels = classes()}}, LineSums{Gain(bottom).data(device), row_sums});
    sum_.Backward(device, Formula(device, bottom, row_sums), *top[0], *bottom[0]);
  }

  Infogain Formula(Device device, const Blobs& bottom, const float* row_sums) const {
    return {lines_.extent, probability_.data(device),
            Labels(device, bottom, classes(), IgnoredLabelOf(param().loss_param())), Gain(bottom).data(device),
            row_sums};
  }

  const caffe::InfogainLossParameter& fields() const { return param().infogain_loss_param(); }
  std::int64_t classes() const { return lines_.extent.channels; }
  const Blob& Gain(const Blobs& bottom) const { return bottom.size() == 3 ? *bottom[2] : stored_gain_; }

  Lines lines_;
  Blob stored_gain_;
  Blob probability_;
  LossSum sum_;
};
REGISTER_LAYER("InfogainLoss", InfogainLossLayer);

}  // namespace
}  // namespace framework
