// BoxLabels turns a data layer's ground truth, (1, 1, G, 8), into MXNet's label: (N, M, 6), with a row of class,
// corners and difficulty for each box, padded with -1. Its first bottom is the images, for their number. The boxes are
// on the host, and so is the layer.
#include <algorithm>
#include <array>
#include <vector>

#include "framework/core/buffer.hpp"
#include "framework/families/detection/detection.hpp"
#include "framework/layer.hpp"

namespace framework::mxnet {
namespace {

class BoxLabelsLayer final : public Layer {
  static constexpr std::int64_t kColumns = 6;

  Arity arity() const override { return Arity::Exactly(2, 1); }
  Traits traits() const override { return {.backward_reads = Reads::kNothing}; }
  bool HasGradient(int /*bottom*/) const override { return false; }

  void Reshape(const Blobs& bottom, const Blobs& top) override {
    if (!detection::HoldsRows(*bottom[1], detection::kGroundTruthColumns)) {
      Fail(Describe(bottom, 1), " has to be ground truth, 1 x 1 x G x 8");
    }
    top[0]->Reshape({bottom[0]->num(), rows_, kColumns});
  }

  void Forward_cpu(const Blobs& bottom, const Blobs& top) override {
    const std::vector<detection::GroundTruth> boxes = detection::ReadGroundTruth(*bottom[1]);
    std::vector<std::int64_t> counts(bottom[0]->num());
    for (const detection::GroundTruth& box : boxes) {
      if (box.image >= std::ssize(counts)) Fail("a box is of image ", box.image, ", and there are ", counts.size());
      // The top only grows, and by doubling, since each new shape costs the net a new CUDA graph.
      if (++counts[box.image] > rows_) rows_ *= 2;
    }
    Reshape(bottom, top);
    float* labels = top[0]->data_buffer()->OverwritePlain();
    std::fill_n(labels, top[0]->count(), -1.F);
    std::ranges::fill(counts, 0);
    for (const auto& [image, label, box, difficult, instance] : boxes) {
      const std::array row{static_cast<float>(label), box.x1, box.y1, box.x2, box.y2, difficult ? 1.F : 0.F};
      std::ranges::copy(row, labels + (image * rows_ + counts[image]++) * kColumns);
    }
  }

  std::int64_t rows_ = 8;
};
REGISTER_LAYER("BoxLabels", BoxLabelsLayer);

}  // namespace
}  // namespace framework::mxnet
