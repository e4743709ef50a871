// LabelsequenceAccuracy is the share of the items whose likeliest word is their true one. The bottoms are scores
// (N, T, C) and labels (N, L). It runs on the host.
#include "framework/layer.hpp"
#include "framework/layers/forks/text/words.hpp"

namespace framework {
namespace {

class LabelsequenceAccuracyLayer final : public Layer {
  Arity arity() const override { return Arity::Exactly(2, 1); }
  Traits traits() const override { return {.backward_reads = Reads::kNothing}; }
  bool HasGradient(int /*bottom*/) const override { return false; }

  void Reshape(const Blobs& bottom, const Blobs& top) override {
    const Blob& scores = *bottom[0];
    if (scores.num_axes() < 3 || scores.count() == 0 || bottom[1]->num_axes() < 2 || bottom[1]->num() != scores.num()) {
      Fail(Describe(bottom, 0), " has to be items x steps x classes, and ", Describe(bottom, 1), " items x labels");
    }
    if (blank() < 0 || blank() >= scores.count(2)) {
      FailField("labelsequence_accuracy_param.blank_label", " is ", blank(), "; use 0 to ", scores.count(2) - 1);
    }
    top[0]->Reshape({});
  }

  void Forward_cpu(const Blobs& bottom, const Blobs& top) override {
    const Blob& scores = *bottom[0];
    const Blob& labels = *bottom[1];
    std::int64_t right = 0;
    for (std::int64_t item = 0; item < scores.num(); ++item) {
      const Word word = DecodeGreedily(scores.cpu_data() + item * scores.count(1), scores.shape(1), scores.count(2),
                                       scores.count(2), blank(), /*merges_runs=*/true);
      right += word == TrueWord(labels.cpu_data() + item * labels.count(1), labels.count(1), blank()) ? 1 : 0;
    }
    *top[0]->mutable_cpu_data() = static_cast<float>(right) / static_cast<float>(scores.num());
  }

  int blank() const { return param().labelsequence_accuracy_param().blank_label(); }
};
REGISTER_LAYER("LabelsequenceAccuracy", LabelsequenceAccuracyLayer);

}  // namespace
}  // namespace framework
