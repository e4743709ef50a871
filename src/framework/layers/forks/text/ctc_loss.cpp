// CtcLoss is the mean over the items of the negative log likelihood of their words. The bottoms are scores (T, N, C)
// before the softmax, and labels (N, L), from which blanks are dropped. As in crnn.caffe, the gradient is that of the
// sum. WarpCTCLoss is the same layer in caffe_ocr, whose gradient also leaves out the loss weight.
#include "framework/kit/array.hpp"
#include "framework/kit/portable_layer.hpp"
#include "framework/kit/total.hpp"
#include "framework/layers/forks/text/ctc_kernels.hpp"

namespace framework {
namespace {

class CtcLossLayer final : public PortableLayer {
  Arity arity() const override { return Arity::Exactly(2, 1); }
  Traits traits() const override { return {.backward_reads = Reads::kBottom, .replayable = true}; }
  bool is_loss() const override { return true; }
  bool HasGradient(int bottom) const override { return bottom == 0; }

  void Reshape(const Blobs& bottom, const Blobs& top) override {
    const Blob& scores = *bottom[0];
    if (scores.num_axes() < 3 || scores.num() == 0 || bottom[1]->num_axes() < 2 ||
        bottom[1]->num() != scores.shape(1)) {
      Fail(Describe(bottom, 0), " has to be steps x items x classes, and ", Describe(bottom, 1), " items x labels");
    }
    CheckFields(bottom);
    const std::int64_t items = scores.shape(1);
    const std::int64_t states = 2 * bottom[1]->count(1) + 1;
    log_sums_.Resize(scores.count(0, 2));
    state_counts_.Resize(items);
    state_classes_.Resize(Count({items, states}));
    alpha_.Resize(Count({items, scores.num(), states}));
    beta_.Resize(alpha_.size());
    log_likelihoods_.Resize(items);
    top[0]->Reshape({});
  }

  void CheckFields(const Blobs& bottom) const {
    const caffe::CtcLossParameter& p = fields();
    const std::int64_t classes = bottom[0]->count(2);
    if (p.has_blank_label() && p.has_blank_index())
      FailField("ctc_loss_param.blank_index", " is given beside blank_label; keep one");
    if (blank() < 0 || blank() >= classes) {
      FailField("ctc_loss_param", " has the blank ", blank(), "; use 0 to ", classes - 1, ", one of the classes of ",
                Describe(bottom, 0));
    }
    if (p.has_alphabet_size() && p.alphabet_size() != classes) {
      FailField("ctc_loss_param.alphabet_size", " is ", p.alphabet_size(), ", but ", Describe(bottom, 0), " has ",
                classes, " classes");
    }
    if (p.has_time_step() && p.time_step() != bottom[0]->num()) {
      FailField("ctc_loss_param.time_step", " is ", p.time_step(), ", but ", Describe(bottom, 0), " has ",
                bottom[0]->num(), " steps");
    }
  }

  void Forward(Device device, const Blobs& bottom, const Blobs& top) override {
    const std::int64_t classes = bottom[0]->count(2);
    Launch(device, Lines{{log_sums_.size(), classes, 1}},
           LogSumOfExponentials{bottom[0]->data(device), log_sums_.Overwrite(device)});
    const CtcTables tables = TablesOn(device, bottom);
    const IndexGuard guard = context().Guard(device, *this, "label", classes, "pad short words with the blank");
    Launch(device, Indices{tables.items, tables.most_states}, SpellStates{tables, bottom[1]->data(device), guard});
    Launch(device, JobsOf(tables), SumPaths{tables, /*backward=*/false});
    AddUp(device, workspace(), tables.items, CtcTerms{tables, top[0]->mutable_data(device)});
  }

  // The top's diff also carries the loss scale of fp16, so the loss weight is divided out of it.
  void Backward(Device device, const Blobs& top, const std::vector<bool>& /*propagate_down*/,
                const Blobs& bottom) override {
    const bool drops_weight = type() == "WarpCTCLoss" && param().loss_weight_size() == 1 && param().loss_weight(0) != 0;
    const CtcTables tables = TablesOn(device, bottom);
    const CtcSoftmaxGradient gradient{tables, top[0]->diff(device), drops_weight ? 1 / param().loss_weight(0) : 1,
                                      bottom[0]->mutable_diff(device)};
    Launch(device, JobsOf(tables), SumPaths{tables, /*backward=*/true});
    Launch(device, Indices{bottom[0]->count(), 8}, gradient);
    Launch(device, Indices{log_sums_.size(), 8 * tables.most_states}, CtcPathGradient{gradient});
  }

  CtcTables TablesOn(Device device, const Blobs& bottom) {
    return {.steps = bottom[0]->num(),
            .items = bottom[0]->shape(1),
            .classes = bottom[0]->count(2),
            .most_states = 2 * bottom[1]->count(1) + 1,
            .blank = blank(),
            .scores = bottom[0]->data(device),
            .log_sums = log_sums_.Read(device),
            .state_counts = state_counts_.Modify(device),
            .state_classes = state_classes_.Modify(device),
            .alpha = alpha_.Modify(device),
            .beta = beta_.Modify(device),
            .log_likelihoods = log_likelihoods_.Modify(device)};
  }

  static Jobs JobsOf(const CtcTables& tables) { return {tables.items, 32 * tables.steps * tables.most_states}; }
  const caffe::CtcLossParameter& fields() const { return param().ctc_loss_param(); }
  int blank() const { return fields().has_blank_index() ? fields().blank_index() : fields().blank_label(); }

  Array<float> log_sums_;
  Array<int> state_counts_;
  Array<int> state_classes_;
  Array<float> alpha_;
  Array<float> beta_;
  Array<float> log_likelihoods_;
};
REGISTER_LAYER("CtcLoss", CtcLossLayer);

using WarpCtcLossLayer = CtcLossLayer;
REGISTER_LAYER("WarpCTCLoss", WarpCtcLossLayer);

}  // namespace
}  // namespace framework
