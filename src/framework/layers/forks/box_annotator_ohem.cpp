// BoxAnnotatorOHEM mines hard examples (Shrivastava et al., 2016): in each image, only the `roi_per_img` boxes of
// greatest loss keep their labels and their regression weights. It runs on the host.
//
// The bottoms are boxes (R, 5, h, w), losses and labels (R, 1, h, w), and weights (R, K, h, w). The tops are the new
// labels and weights.
#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <vector>

#include "framework/layer.hpp"

namespace framework {
namespace {

class BoxAnnotatorOHEMLayer final : public Layer {
  Arity arity() const override { return Arity::Exactly(4, 2); }
  Traits traits() const override { return {.backward_reads = Reads::kNothing}; }
  bool HasGradient(int /*bottom*/) const override { return false; }

  void Reshape(const Blobs& bottom, const Blobs& top) override {
    if (fields().roi_per_img() == 0)
      FailField("box_annotator_ohem_param.roi_per_img", " is 0 or missing; use 1 or more");
    const Blob& boxes = *bottom[0];
    if (boxes.channels() != 5 || boxes.num_axes() > 4)
      Fail(Describe(bottom, 0), " has to have five numbers for each box");
    for (int i = 1; i < 4; ++i) {
      const std::int64_t each = i == 3 ? bottom[i]->channels() : 1;
      if (bottom[i]->num() == boxes.num() && bottom[i]->count() == each * boxes.count() / 5) continue;
      Fail(Describe(bottom, i), " has to have an entry for each box of ", Describe(bottom, 0));
    }
    top[0]->Reshape({boxes.num(), 1, boxes.height(), boxes.width()});
    top[1]->Reshape({boxes.num(), bottom[3]->channels(), boxes.height(), boxes.width()});
  }

  void Forward_cpu(const Blobs& bottom, const Blobs& top) override {
    const float* losses = bottom[1]->cpu_data();
    std::vector<std::int64_t> order(bottom[1]->count());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater{},
                             [&](std::int64_t i) { return std::isnan(losses[i]) ? INFINITY : losses[i]; });

    const std::span<float> labels = top[0]->mutable_values();
    const std::span<float> weights = top[1]->mutable_values();
    std::ranges::fill(labels, static_cast<float>(fields().ignore_label()));
    std::ranges::fill(weights, 0.F);
    const float* boxes = bottom[0]->cpu_data();
    const float* old_labels = bottom[2]->cpu_data();
    const float* old_weights = bottom[3]->cpu_data();
    const std::int64_t area = top[0]->count(2);
    const std::int64_t channels = top[1]->channels();
    std::map<float, std::uint32_t> kept;  // By image.
    for (const std::int64_t i : order) {
      const float image = boxes[i / area * 5 * area + i % area];
      if (!(image >= 0)) Fail("a box in \"", param().bottom(0), "\" has the image index ", image, "; use 0 or more");
      if (kept[image]++ >= fields().roi_per_img()) continue;
      labels[i] = old_labels[i];
      for (std::int64_t k = 0; k < channels; ++k) {
        const std::int64_t at = (i / area * channels + k) * area + i % area;
        weights[at] = old_weights[at];
      }
    }
  }

  const caffe::BoxAnnotatorOHEMParameter& fields() const { return param().box_annotator_ohem_param(); }
};
REGISTER_LAYER("BoxAnnotatorOHEM", BoxAnnotatorOHEMLayer);

}  // namespace
}  // namespace framework
