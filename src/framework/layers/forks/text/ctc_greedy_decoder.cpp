// CTCGreedyDecoder reads the likeliest word of each item from scores (T, N, C), on the host. The top is (N, T, 1, 1),
// padded with -1. With labels as a second bottom it is (1, 2, 1, 1) instead: one minus the mean of the edit distance
// over the longer word's length, and the share of the words that are right.
#include <numeric>
#include <utility>

#include "framework/layer.hpp"
#include "framework/layers/forks/text/words.hpp"

namespace framework {
namespace {

std::size_t EditDistance(const Word& a, const Word& b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const float label : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j < row.size(); ++j) {
      const std::size_t best = std::min({row[j] + 1, row[j - 1] + 1, diagonal + (label == b[j - 1] ? 0 : 1)});
      diagonal = std::exchange(row[j], best);
    }
  }
  return row.back();
}

class CTCGreedyDecoderLayer final : public Layer {
  Arity arity() const override { return {1, 2, 1, 1}; }
  Traits traits() const override { return {.backward_reads = Reads::kNothing}; }
  bool HasGradient(int /*bottom*/) const override { return false; }

  void Reshape(const Blobs& bottom, const Blobs& top) override {
    const Blob& scores = *bottom[0];
    if (scores.num_axes() < 3 || scores.count() == 0) Fail(Describe(bottom, 0), " has to be steps x items x classes");
    if (fields().blank_index() >= scores.count(2)) {
      FailField("ctc_decoder_param.blank_index", " is ", fields().blank_index(), "; use less than the ",
                scores.count(2), " classes");
    }
    if (bottom.size() == 2 && (bottom[1]->num_axes() < 2 || bottom[1]->num() != scores.shape(1))) {
      Fail(Describe(bottom, 1), " has to have a row of labels for each item of ", Describe(bottom, 0));
    }
    top[0]->Reshape(bottom.size() == 2 ? Shape{1, 2, 1, 1} : Shape{scores.shape(1), scores.num(), 1, 1});
  }

  void Forward_cpu(const Blobs& bottom, const Blobs& top) override {
    const Blob& scores = *bottom[0];
    const std::int64_t items = scores.shape(1);
    const std::int64_t classes = scores.count(2);
    const std::int64_t blank = fields().blank_index() < 0 ? classes - 1 : fields().blank_index();
    const std::span<float> out = top[0]->mutable_values();
    std::ranges::fill(out, -1.F);
    double distances = 0;
    double right = 0;
    for (std::int64_t item = 0; item < items; ++item) {
      const Word word = DecodeGreedily(scores.cpu_data() + item * classes, scores.num(), items * classes, classes,
                                       blank, fields().ctc_merge_repeated());
      if (bottom.size() == 1) {
        std::ranges::copy(word, out.begin() + item * scores.num());
        continue;
      }
      const Word truth = TrueWord(bottom[1]->cpu_data() + item * bottom[1]->count(1), bottom[1]->count(1), blank);
      if (word.empty() && truth.empty()) continue;
      distances +=
          static_cast<double>(EditDistance(word, truth)) / static_cast<double>(std::max(word.size(), truth.size()));
      right += word == truth ? 1 : 0;
    }
    if (bottom.size() == 1) return;
    out[0] = static_cast<float>(1 - distances / static_cast<double>(items));
    out[1] = static_cast<float>(right / static_cast<double>(items));
  }

  const caffe::CTCDecoderParameter& fields() const { return param().ctc_decoder_param(); }
};
REGISTER_LAYER("CTCGreedyDecoder", CTCGreedyDecoderLayer);

}  // namespace
}  // namespace framework
